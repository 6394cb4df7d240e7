! Rank 0 writes to an address that it does not have, and gfortran's runtime prints a backtrace.
program faulting
  use, intrinsic :: iso_c_binding
  implicit none
  include 'mpif.h'
  integer :: rank, error
  integer, pointer, volatile :: nowhere
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call c_f_pointer(transfer(8_c_intptr_t, c_null_ptr), nowhere)
  if (rank == 0) nowhere = 1 ! the fault
  call MPI_Finalize(error)
end program
