// C += A * B for 64x64 matrices, one 16x16 tile at a time.
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
func.func @matmul_f16(%A: memref<64x64xf16>, %B: memref<64x64xf16>, %C: memref<64x64xf16>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %pad = arith.constant 0.0 : f16
  scf.for %i = %c0 to %c64 step %c16 {
    scf.for %j = %c0 to %c64 step %c16 {
      %c = vector.transfer_read %C[%i, %j], %pad {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
      %sum = scf.for %k = %c0 to %c64 step %c16 iter_args(%acc = %c) -> (vector<16x16xf16>) {
        %a = vector.transfer_read %A[%i, %k], %pad {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
        %b = vector.transfer_read %B[%k, %j], %pad {in_bounds = [true, true]} : memref<64x64xf16>, vector<16x16xf16>
        %d = vector.contract {indexing_maps = [#a, #b, #c], iterator_types = ["parallel", "parallel", "reduction"]} %a, %b, %acc : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16>
        scf.yield %d : vector<16x16xf16>
      }
      vector.transfer_write %sum, %C[%i, %j] {in_bounds = [true, true]} : vector<16x16xf16>, memref<64x64xf16>
    }
  }
  return
}
