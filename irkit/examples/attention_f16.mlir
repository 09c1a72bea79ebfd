// exp(Q * K^T * scale) * V: two matmuls with an exponential between them.
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d2, d1)>
module {
  func.func @attention_f16(%arg0: memref<64x32xf16>, %arg1: memref<16x32xf16>, %arg2: memref<16x16xf16>, %arg3: memref<64x16xf16>) -> memref<64x16xf16> {
    %cst = arith.constant dense<1.767580e-01> : vector<16x16xf16>
    %0 = ub.poison : f16
    %cst_0 = arith.constant dense<0.000000e+00> : vector<16x16xf16>
    %c32 = arith.constant 32 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %c0 = arith.constant 0 : index
    %1 = vector.transfer_read %arg2[%c0, %c0], %0 {in_bounds = [true, true]} : memref<16x16xf16>, vector<16x16xf16>
    scf.for %arg4 = %c0 to %c64 step %c16 {
      %2 = scf.for %arg5 = %c0 to %c32 step %c16 iter_args(%arg6 = %cst_0) -> (vector<16x16xf16>) {
        %7 = vector.transfer_read %arg0[%arg4, %arg5], %0 {in_bounds = [true, true]} : memref<64x32xf16>, vector<16x16xf16>
        %8 = vector.transfer_read %arg1[%c0, %arg5], %0 {in_bounds = [true, true]} : memref<16x32xf16>, vector<16x16xf16>
        %9 = vector.contract {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %7, %8, %arg6 : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16>
        scf.yield %9 : vector<16x16xf16>
      }
      %3 = arith.mulf %2, %cst : vector<16x16xf16>
      %4 = math.exp %3 : vector<16x16xf16>
      %5 = vector.transfer_read %arg3[%arg4, %c0], %0 {in_bounds = [true, true]} : memref<64x16xf16>, vector<16x16xf16>
      %6 = vector.contract {indexing_maps = [#map, #map3, #map2], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %4, %1, %5 : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16>
      vector.transfer_write %6, %arg3[%arg4, %c0] {in_bounds = [true, true]} : vector<16x16xf16>, memref<64x16xf16>
    }
    return %arg3 : memref<64x16xf16>
  }
}
