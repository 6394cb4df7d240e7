! Each call that counts is marked with the procedure that holds it. BINDING is 77, 90 or 8.
module fields
#if BINDING == 8
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
#if BINDING == 8
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
  integer :: error
contains
  subroutine exchange(total)
    integer :: total, one(1), other(1)
    HANDLE(MPI_Request) :: request
    one = 1
    call MPI_Irecv(other, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, error) ! @ MPI_Irecv in fields::exchange
    call MPI_Send(one, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, error) ! @ MPI_Send in fields::exchange
    call MPI_Wait(request, MPI_STATUS_IGNORE, error) ! @ MPI_Wait in fields::exchange
    call MPI_Allreduce(one, other, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! @ MPI_Allreduce in fields::exchange
    total = other(1)
  end subroutine
end module

program model
  use fields
  implicit none
  integer :: total
  integer(1) :: field(300007) = 1
  HANDLE(MPI_Info) :: marks
  HANDLE(MPI_File) :: file
  call MPI_Init(error) ! @ MPI_Init in model
  call MPI_Info_create(marks, error)
  call MPI_Info_set(marks, 'mpiprof_begin', 'halo swap  ', error)
  call exchange(total)
  call MPI_Info_set(marks, 'mpiprof_end', 'halo swap', error)
  call MPI_Pcontrol(0)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Pcontrol(1)
  call MPI_Barrier(MPI_COMM_WORLD, error) ! @ MPI_Barrier in model
  call MPI_File_open(MPI_COMM_WORLD, 'mpi', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error) ! @ MPI_File_open in model
  call MPI_File_write_all(file, field, 10001, MPI_BYTE, MPI_STATUS_IGNORE, error) ! @ MPI_File_write_all in model
  call MPI_File_close(file, error) ! @ MPI_File_close in model
  open (10, file='unit', access='stream') ! @ open, stat in model
  write (10) field ! @ write in model
  close (10) ! @ close in model
  call MPI_Finalize(error)
end program
