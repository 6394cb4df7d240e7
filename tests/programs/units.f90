! Formatted, sequential and direct Fortran units. One rank.
program units
  implicit none
  external :: MPI_Init, MPI_Finalize
  integer :: numbers(10001) = 7, e, i

  call MPI_Init(e)
  open (10, file='formatted')
  write (10, '(i9)') numbers
  open (11, file='sequential', form='unformatted')
  write (11) numbers
  open (12, file='direct', access='direct', recl=404)
  do i = 1, 3
    write (12, rec=i) numbers(1:101)
  end do
  do i = 10, 12
    close (i)
  end do
  call MPI_Finalize(e)
end program
