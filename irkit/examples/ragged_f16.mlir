// C += A * B for 50x40 and 40x70 matrices, whose last tiles are masked.
#map = affine_map<(d0) -> (-d0 + 50, 16)>
#map1 = affine_map<(d0) -> (-d0 + 70, 16)>
#map2 = affine_map<(d0) -> (-d0 + 40, 16)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map4 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @ragged_f16(%arg0: memref<50x40xf16>, %arg1: memref<40x70xf16>, %arg2: memref<50x70xf16>) -> memref<50x70xf16> {
    %cst = arith.constant 0.000000e+00 : f16
    %c0 = arith.constant 0 : index
    %c50 = arith.constant 50 : index
    %c70 = arith.constant 70 : index
    %c40 = arith.constant 40 : index
    %c16 = arith.constant 16 : index
    scf.for %arg3 = %c0 to %c50 step %c16 {
      %0 = affine.min #map(%arg3)
      scf.for %arg4 = %c0 to %c70 step %c16 {
        %1 = affine.min #map1(%arg4)
        %2 = vector.create_mask %0, %1 : vector<16x16xi1>
        %subview = memref.subview %arg2[%arg3, %arg4] [%0, %1] [1, 1] : memref<50x70xf16> to memref<?x?xf16, strided<[70, 1], offset: ?>>
        %3 = vector.transfer_read %subview[%c0, %c0], %cst, %2 {in_bounds = [true, true]} : memref<?x?xf16, strided<[70, 1], offset: ?>>, vector<16x16xf16>
        %4 = scf.for %arg5 = %c0 to %c40 step %c16 iter_args(%arg6 = %3) -> (vector<16x16xf16>) {
          %5 = affine.min #map2(%arg5)
          %subview_0 = memref.subview %arg0[%arg3, %arg5] [%0, %5] [1, 1] : memref<50x40xf16> to memref<?x?xf16, strided<[40, 1], offset: ?>>
          %subview_1 = memref.subview %arg1[%arg5, %arg4] [%5, %1] [1, 1] : memref<40x70xf16> to memref<?x?xf16, strided<[70, 1], offset: ?>>
          %6 = vector.create_mask %0, %5 : vector<16x16xi1>
          %7 = vector.transfer_read %subview_0[%c0, %c0], %cst, %6 {in_bounds = [true, true]} : memref<?x?xf16, strided<[40, 1], offset: ?>>, vector<16x16xf16>
          %8 = vector.create_mask %5, %1 : vector<16x16xi1>
          %9 = vector.transfer_read %subview_1[%c0, %c0], %cst, %8 {in_bounds = [true, true]} : memref<?x?xf16, strided<[70, 1], offset: ?>>, vector<16x16xf16>
          %10 = vector.create_mask %0, %1, %5 : vector<16x16x16xi1>
          %11 = vector.mask %10 { vector.contract {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %7, %9, %arg6 : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16> } : vector<16x16x16xi1> -> vector<16x16xf16>
          scf.yield %11 : vector<16x16xf16>
        }
        vector.transfer_write %4, %subview[%c0, %c0], %2 {in_bounds = [true, true]} : vector<16x16xf16>, memref<?x?xf16, strided<[70, 1], offset: ?>>
      }
    }
    return %arg2 : memref<50x70xf16>
  }
}
