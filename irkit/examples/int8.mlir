// C += A * B for 64x64 matrices, with signed 8-bit operands and a 32-bit accumulator.
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @int8(%arg0: memref<64x64xi8>, %arg1: memref<64x64xi8>, %arg2: memref<64x64xi32>) -> memref<64x64xi32> {
    %0 = ub.poison : i32
    %1 = ub.poison : i8
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c16 = arith.constant 16 : index
    scf.for %arg3 = %c0 to %c64 step %c16 {
      scf.for %arg4 = %c0 to %c64 step %c16 {
        %2 = vector.transfer_read %arg2[%arg3, %arg4], %0 {in_bounds = [true, true]} : memref<64x64xi32>, vector<16x16xi32>
        %3 = scf.for %arg5 = %c0 to %c64 step %c16 iter_args(%arg6 = %2) -> (vector<16x16xi32>) {
          %4 = vector.transfer_read %arg0[%arg3, %arg5], %1 {in_bounds = [true, true]} : memref<64x64xi8>, vector<16x16xi8>
          %5 = vector.transfer_read %arg1[%arg5, %arg4], %1 {in_bounds = [true, true]} : memref<64x64xi8>, vector<16x16xi8>
          %6 = arith.extsi %4 : vector<16x16xi8> to vector<16x16xi32>
          %7 = arith.extsi %5 : vector<16x16xi8> to vector<16x16xi32>
          %8 = vector.contract {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %6, %7, %arg6 : vector<16x16xi32>, vector<16x16xi32> into vector<16x16xi32>
          scf.yield %8 : vector<16x16xi32>
        }
        vector.transfer_write %3, %arg2[%arg3, %arg4] {in_bounds = [true, true]} : vector<16x16xi32>, memref<64x64xi32>
      }
    }
    return %arg2 : memref<64x64xi32>
  }
}
