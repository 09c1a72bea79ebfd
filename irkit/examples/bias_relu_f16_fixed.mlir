// bias_relu_f16, with the broadcast of the bias folded into its read.
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @bias_relu_f16(%arg0: memref<64x64xf16>, %arg1: memref<64x64xf16>, %arg2: memref<64xf16>, %arg3: memref<64x64xf16>) -> memref<64x64xf16> {
    %0 = ub.poison : f16
    %cst = arith.constant dense<0.000000e+00> : vector<16x16xf16>
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c16 = arith.constant 16 : index
    scf.for %arg4 = %c0 to %c64 step %c16 {
      scf.for %arg5 = %c0 to %c64 step %c16 {
        %1 = scf.for %arg6 = %c0 to %c64 step %c16 iter_args(%arg7 = %cst) -> (vector<16x16xf16>) {
          %6 = vector.transfer_read %arg0[%arg4, %arg6], %0 {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
          %7 = vector.transfer_read %arg1[%arg6, %arg5], %0 {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
          %8 = vector.contract {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %6, %7, %arg7 : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16>
          scf.yield %8 : vector<16x16xf16>
        }
        %3 = vector.transfer_read %arg2[%arg5], %0 {in_bounds = [true, true], permutation_map = affine_map<(d0) -> (0, d0)>} : memref<64xf16>, vector<16x16xf16>
        %4 = arith.addf %1, %3 : vector<16x16xf16>
        %5 = arith.maximumf %4, %cst : vector<16x16xf16>
        vector.transfer_write %5, %arg3[%arg4, %arg5] {in_bounds = [true, true]} : vector<16x16xf16>, memref<64x64xf16>
      }
    }
    return %arg3 : memref<64x64xf16>
  }
}
