! The calls of every_tag.c, through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through a module.
! With -DMIXED, C completes the requests that Fortran posted.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program every_tag
#if defined USE_MPI_F08
  use mpi_f08
#elif defined USE_MPI
  use mpi
#endif
  implicit none
#if !defined USE_MPI_F08 && !defined USE_MPI
  include 'mpif.h'
#endif
  integer, save :: out(30000), in(30000)
  integer :: rank, peer, own, e
  integer(MPI_OFFSET_KIND) :: offset
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_File) :: file

  call MPI_Init(e)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
  call MPI_Comm_rank(comm, rank, e)
  peer = 1 - rank

  if (rank == 0) call MPI_Send(out, 10001, MPI_INTEGER, 1, 0, comm, e)
  if (rank == 1) call MPI_Recv(in, 30000, MPI_INTEGER, 0, 0, comm, MPI_STATUS_IGNORE, e)
  call MPI_Irecv(in, 30000, MPI_INTEGER, peer, 0, comm, requests(1), e)
  call MPI_Isend(out, 2003 + rank, MPI_INTEGER, peer, 0, comm, requests(2), e)
#ifdef MIXED
  call wait_in_c(requests)
#else
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
#endif
  call MPI_Sendrecv(out, 5, MPI_INTEGER, MPI_PROC_NULL, 0, in, 5, MPI_INTEGER, MPI_PROC_NULL, 0, comm, &
                    MPI_STATUS_IGNORE, e)

  call MPI_Bcast(out, 301, MPI_INTEGER, 0, comm, e)
  call MPI_Allreduce(MPI_IN_PLACE, in, 401, MPI_INTEGER, MPI_SUM, comm, e)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 503, MPI_INTEGER, comm, e)
  call MPI_Ialltoall(out, 601, MPI_INTEGER, in, 601, MPI_INTEGER, comm, requests(1), e)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)

  call MPI_File_open(comm, 'shared.dat', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, e)
  offset = 4 * 7001 * rank
  call MPI_File_write_at_all(file, offset, out, 7001, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_read_at_all(file, offset, in, 7001, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  offset = 100000 * (rank + 1)
  call MPI_File_write_at(file, offset, out, 809, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_read_at(file, offset, in, 709, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_close(file, e)

  open (newunit=own, file='own'//achar(48 + rank)//'.dat', access='stream', action='write')
  write (own) out(1:907)
  close (own)
  open (newunit=own, file='own'//achar(48 + rank)//'.dat', access='stream', action='read')
  read (own) in(1:907)
  close (own)

  call MPI_Barrier(comm, e)
  call MPI_Comm_free(comm, e)
  call MPI_Finalize(e)
end program
