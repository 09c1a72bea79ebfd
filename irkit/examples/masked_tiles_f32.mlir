// Adds an outer product to the first m x n elements of C, and writes the result transposed to D.
func.func @masked_tiles_f32(%a: vector<[8]xf32>, %b: vector<[8]xf32>, %C: memref<?x?xf32>,
                            %D: memref<?x?xf32>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %mask = vector.create_mask %m, %n : vector<[8]x[8]xi1>
  %c = vector.transfer_read %C[%c0, %c0], %pad, %mask {in_bounds = [true, true]} : memref<?x?xf32>, vector<[8]x[8]xf32>
  %d = vector.mask %mask { vector.outerproduct %a, %b, %c : vector<[8]xf32>, vector<[8]xf32> } : vector<[8]x[8]xi1> -> vector<[8]x[8]xf32>
  %turned = vector.create_mask %n, %m : vector<[8]x[8]xi1>
  vector.transfer_write %d, %D[%c0, %c0], %turned {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, i)>} : vector<[8]x[8]xf32>, memref<?x?xf32>
  return
}
