// tile32_f16, retiled to 16x16x16.
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @tile32_f16(%arg0: memref<64x64xf16>, %arg1: memref<64x64xf16>, %arg2: memref<64x64xf16>) -> memref<64x64xf16> {
    %0 = ub.poison : f16
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c16 = arith.constant 16 : index
    scf.for %arg3 = %c0 to %c64 step %c16 {
      scf.for %arg4 = %c0 to %c64 step %c16 {
        %1 = vector.transfer_read %arg2[%arg3, %arg4], %0 {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
        %2 = scf.for %arg5 = %c0 to %c64 step %c16 iter_args(%arg6 = %1) -> (vector<16x16xf16>) {
          %3 = vector.transfer_read %arg0[%arg3, %arg5], %0 {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
          %4 = vector.transfer_read %arg1[%arg5, %arg4], %0 {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
          %5 = vector.contract {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %3, %4, %arg6 : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16>
          scf.yield %5 : vector<16x16xf16>
        }
        vector.transfer_write %2, %arg2[%arg3, %arg4] {in_bounds = [true, true]} : vector<16x16xf16>, memref<64x64xf16>
      }
    }
    return %arg2 : memref<64x64xf16>
  }
}
