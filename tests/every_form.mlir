// One or more uses of the custom forms that irkit reads, to hold against mlir-opt.
#m = affine_map<(d0)[s0] -> (d0 + s0 * 2 - 3, d0 floordiv 4)>
memref.global "private" constant @g : memref<4xf32> = dense<1.0> {alignment = 32}
func.func private @ext(f32) -> (f32, i32)
func.func private @"a quoted\22 name"()
gpu.module @gm { gpu.func @k(%a: memref<16x16xf16>) workgroup(%w: memref<16xf16, 3>) private(%p: memref<1xf32,5>) kernel attributes {known_block_size = array<i32: 32,1,1>} {
 %t = gpu.thread_id x upper_bound 32
 %l = gpu.lane_id
 %sg = gpu.subgroup_id : index
 gpu.barrier
 %f = gpu.subgroup_mma_load_matrix %a[%t,%t] {leadDimension = 16 : index, transpose} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "COp">
 %e = gpu.subgroup_mma_elementwise addf %f, %f : (!gpu.mma_matrix<16x16xf16, "COp">, !gpu.mma_matrix<16x16xf16, "COp">) -> !gpu.mma_matrix<16x16xf16, "COp">
 gpu.subgroup_mma_store_matrix %e, %a[%t,%t] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16>
 gpu.return } }
func.func @f(%a: memref<16x16xf16>, %i: index, %x: f32 {foo.a}, %v: vector<16x16xf16>, %m: vector<16x16xi1>, %b: i1, %n : i32, %tt: tensor<16x16xf16>) {
 %c = arith.constant 0.0 : f16
 %1 = vector.transfer_read %a[%i,%i], %c, %m : memref<16x16xf16>, vector<16x16xf16>
 vector.transfer_write %1, %a[%i,%i] : vector<16x16xf16>, memref<16x16xf16>
 %2 = vector.contract {indexing_maps = [affine_map<(m,n,k)->(m,k)>,affine_map<(m,n,k)->(k,n)>,affine_map<(m,n,k)->(m,n)>], iterator_types=["parallel","parallel","reduction"]} %v,%v,%v : vector<16x16xf16>,vector<16x16xf16> into vector<16x16xf16>
 %3 = arith.addf %x, %x fastmath<nnan,ninf> {note = "kept"} : f32
 %4 = arith.addi %i, %i overflow<nsw> : index
 %5 = arith.cmpi slt, %i, %i : index
 %6 = arith.cmpf olt, %x, %x : f32
 %7 = arith.truncf %x to_nearest_even : f32 to f16
 %8 = arith.divsi %i, %i exact : index
 %9 = vector.transpose %v, [1,0] : vector<16x16xf16> to vector<16x16xf16>
 %10 = vector.extract %v[%i, 2] : f16 from vector<16x16xf16>
 %11 = vector.extract_strided_slice %v {offsets=[0,0], sizes=[8,8], strides=[1,1]} : vector<16x16xf16> to vector<8x8xf16>
 %12 = vector.constant_mask [2,2] : vector<16x16xi1>
 %13 = memref.subview %a[%i,0][4,4][1,1] : memref<16x16xf16> to memref<4x4xf16, strided<[16,1], offset:?>>
 %14 = memref.alloc(%i) {alignment=64} : memref<?xf32>
 %15 = affine.min #m(%i)[%i]
 %16 = affine.apply affine_map<(d0)->(d0+1)>(%i)
 %17 = affine.for %j = 0 to %i step 2 iter_args(%q = %x) -> f32 { affine.yield %q : f32 }
 scf.for unsigned %j = %n to %n step %n : i32 { } {foo}
 scf.if %b { }
 %18 = ub.poison : f16
 %19:2 = func.call @ext(%x) : (f32) -> (f32,i32)
 %20 = memref.get_global @g : memref<4xf32>
 %21 = vector.mask %m { vector.transfer_read %a[%i,%i], %c : memref<16x16xf16>, vector<16x16xf16> } : vector<16x16xi1> -> vector<16x16xf16>
 %22 = memref.reinterpret_cast %a to offset: [0], sizes: [256], strides: [1] : memref<16x16xf16> to memref<256xf16>
 %23 = memref.collapse_shape %a [[0,1]] : memref<16x16xf16> into memref<256xf16>
 %24 = memref.expand_shape %23 [[0,1]] output_shape [16,16] : memref<256xf16> into memref<16x16xf16>
 %25 = vector.multi_reduction <add>, %v, %c [0,1] : vector<16x16xf16> to f16
 %26 = affine.load %a[%4 * 2 + 1, symbol(%i)] : memref<16x16xf16>
 scf.index_switch %i case 1 { scf.yield } default { scf.yield }
 scf.forall (%u, %w) in (4, %i) { } {mapping = [#gpu.block<x>, #gpu.block<y>]}
 scf.parallel (%u) = (%i) to (%i) step (%i) { }
 gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) { gpu.terminator }
 vector.print %x : f32
 vector.print str "a"
 %27 = memref.assume_alignment %a, 32 : memref<16x16xf16>
 %28 = memref.transpose %a (i,j) -> (j,i) : memref<16x16xf16> to memref<16x16xf16, strided<[1,16]>>
 %29 = scf.execute_region -> f32 { scf.yield %x : f32 }
 %30 = arith.constant dense<[1,2]> : vector<2xi8>
 %31 = arith.constant true
 %idx = index.mins %i, %i
 %less = index.cmp slt(%idx, %i)
 %narrow = index.casts %idx : index to i32
 %bits = index.sizeof
 %yes = index.bool.constant true
 %tile = arm_sme.get_tile : vector<[4]x[4]xf32>
 %te = tensor.empty(%i) : tensor<?x4xf32>
 %tc = tensor.cast %te : tensor<?x4xf32> to tensor<?x?xf32>
 %td = tensor.dim %tc, %i : tensor<?x?xf32>
 %tx = tensor.extract %te[%i, %i] : tensor<?x4xf32>
 %ti = tensor.insert %tx into %te[%i, %i] : tensor<?x4xf32>
 %ts = tensor.extract_slice %ti[%i, 0] [1, 4] [1, 1] : tensor<?x4xf32> to tensor<4xf32>
 %tp = tensor.insert_slice %ts into %te[0, 0] [1, 4] [%i, 1] : tensor<4xf32> into tensor<?x4xf32>
 %tw = tensor.expand_shape %ts [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
 %tn = tensor.collapse_shape %tw [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
 %ba = bufferization.alloc_tensor(%i) : tensor<?x4xf32>
 %bc = bufferization.alloc_tensor() copy(%tt) : tensor<16x16xf16>
 %bm = bufferization.materialize_in_destination %bc in %tt : (tensor<16x16xf16>, tensor<16x16xf16>) -> tensor<16x16xf16>
 bufferization.materialize_in_destination %bm in restrict writable %a : (tensor<16x16xf16>, memref<16x16xf16>) -> ()
 %bt = bufferization.to_tensor %a restrict : memref<16x16xf16> to tensor<16x16xf16>
 %bb = bufferization.to_buffer %tt read_only : tensor<16x16xf16> to memref<16x16xf16>
 %tagged = arith.addf %x, %x {tag = 1} : f32
 return
}
