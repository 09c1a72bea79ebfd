// sme_f32_relu for target sme, with the maximum taken row by row and the column loaded in a loop.
#map = affine_map<(d0)[s0, s1] -> (-d0 + s0, s1)>
module {
  func.func @sme_f32_relu(%arg0: memref<?x?xf32>, %arg1: memref<?x?xf32>, %arg2: memref<?x?xf32>) -> memref<?x?xf32> {
    %cst = arith.constant dense<0.000000e+00> : vector<[8]xf32>
    %0 = ub.poison : f32
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %vscale_1 = vector.vscale
    %c8_vscale_1 = arith.muli %vscale_1, %c8 : index
    %dim = memref.dim %arg0, %c0 : memref<?x?xf32>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xf32>
    %dim_1 = memref.dim %arg1, %c1 : memref<?x?xf32>
    %vscale = vector.vscale
    %c8_vscale = arith.muli %vscale, %c8 : index
    scf.for %arg3 = %c0 to %dim step %c8_vscale {
      %1 = affine.min #map(%arg3)[%dim, %c8_vscale]
      scf.for %arg4 = %c0 to %dim_1 step %c8_vscale {
        %3 = affine.min #map(%arg4)[%dim_1, %c8_vscale]
        %4 = vector.create_mask %3 : vector<[8]xi1>
        %5 = vector.broadcast %4 : vector<[8]xi1> to vector<1x[8]xi1>
        %6 = vector.create_mask %1, %3 : vector<[8]x[8]xi1>
        %subview = memref.subview %arg2[%arg3, %arg4] [%1, %3] [1, 1] : memref<?x?xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
        %7 = vector.transfer_read %subview[%c0, %c0], %0, %6 {in_bounds = [true, true]} : memref<?x?xf32, strided<[?, 1], offset: ?>>, vector<[8]x[8]xf32>
        %8 = scf.for %arg5 = %c0 to %dim_0 step %c1 iter_args(%arg6 = %7) -> (vector<[8]x[8]xf32>) {
          %subview_4 = memref.subview %arg0[%arg3, %arg5] [%1, 1] [1, 1] : memref<?x?xf32> to memref<?x1xf32, strided<[?, 1], offset: ?>>
          %subview_5 = memref.subview %arg1[%arg5, %arg4] [1, %3] [1, 1] : memref<?x?xf32> to memref<1x?xf32, strided<[?, 1], offset: ?>>
          %padding = vector.broadcast %0 : f32 to vector<[8]xf32>
          %11 = scf.for %row = %c0 to %c8_vscale_1 step %c1 iter_args(%so_far = %padding) -> (vector<[8]xf32>) {
            %unmasked = arith.cmpi slt, %row, %1 : index
            %unmasked_1 = arith.cmpi slt, %c0, %c1 : index
            %live = arith.andi %unmasked, %unmasked_1 : i1
            %element = scf.if %live -> (f32) {
              %loaded = memref.load %subview_4[%row, %c0] : memref<?x1xf32, strided<[?, 1], offset: ?>>
              scf.yield %loaded : f32
            } else {
              scf.yield %0 : f32
            }
            %next = vector.insert %element, %so_far[%row] : f32 into vector<[8]xf32>
            scf.yield %next : vector<[8]xf32>
          }
          %10 = vector.transfer_read %subview_5[%c0, %c0], %0, %5 {in_bounds = [true, true]} : memref<1x?xf32, strided<[?, 1], offset: ?>>, vector<1x[8]xf32>
          %12 = vector.extract %10[0] : vector<[8]xf32> from vector<1x[8]xf32>
          %13 = vector.mask %6 { vector.outerproduct %11, %12, %arg6 {kind = #vector.kind<add>} : vector<[8]xf32>, vector<[8]xf32> } : vector<[8]x[8]xi1> -> vector<[8]x[8]xf32>
          scf.yield %13 : vector<[8]x[8]xf32>
        }
        vector.transfer_write %8, %subview[%c0, %c0], %6 {in_bounds = [true, true]} : vector<[8]x[8]xf32>, memref<?x?xf32, strided<[?, 1], offset: ?>>
      }
    }
    %dim_2 = memref.dim %arg2, %c0 : memref<?x?xf32>
    %dim_3 = memref.dim %arg2, %c1 : memref<?x?xf32>
    scf.for %arg3 = %c0 to %dim_2 step %c1 {
      scf.for %arg4 = %c0 to %dim_3 step %c8_vscale {
        %2 = affine.min #map(%arg4)[%dim_3, %c8_vscale]
        %3 = vector.create_mask %2 : vector<[8]xi1>
        %4 = vector.transfer_read %arg2[%arg3, %arg4], %0, %3 {in_bounds = [true]} : memref<?x?xf32>, vector<[8]xf32>
        %5 = arith.maximumf %4, %cst : vector<[8]xf32>
        vector.transfer_write %5, %arg2[%arg3, %arg4], %3 {in_bounds = [true]} : vector<[8]xf32>, memref<?x?xf32>
      }
    }
    return %arg2 : memref<?x?xf32>
  }
}
