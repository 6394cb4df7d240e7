! The Fortran rows, timed and printed as in calls.c. With -DF08 they go through `use mpi_f08`.
program calls
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  integer, parameter :: loops = 15, turns = 20000
#ifdef F08
  type(MPI_Request) :: requests(2)
#else
  integer :: requests(2)
#endif
  integer :: rank, error, word, loop, sent(2), received(2)
  integer(int64) :: start, finish, rate, best
  character(len=32) :: row

  sent = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do word = 1, command_argument_count()
    call get_command_argument(word, row)
    best = huge(best)
    do loop = 1, loops
      call system_clock(start, rate)
      if (index(row, "send-null") > 0) call send_null()
      if (index(row, "self-exchange") > 0) call self_exchange()
      call system_clock(finish)
      best = min(best, finish - start)
    end do
    if (rank == 0) print "(a, 1x, a, 1x, f12.3)", "row", trim(row), 1e9_real64 * best / rate / turns
  end do
  call MPI_Finalize(error)

contains

  subroutine send_null()
    integer :: turn
    do turn = 1, turns
      call MPI_Send(sent, 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, error)
    end do
  end subroutine send_null

  subroutine self_exchange()
    integer :: turn
    do turn = 1, turns
      call MPI_Irecv(received, 2, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, requests(1), error)
      call MPI_Isend(sent, 2, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, requests(2), error)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    end do
  end subroutine self_exchange

end program calls
