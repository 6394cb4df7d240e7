/* Completes a list of requests by any of the eight waits and tests. */
#include "tally.h"

enum { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, COMPLETION_FORMS };

/* `statuses` may be MPI_STATUSES_IGNORE. At least one request is active. */
static inline void complete(int form, char tag, int count, MPI_Request *requests, MPI_Status *statuses) {
    MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    int indices[count], index, done, left = 0;
    for (int i = 0; i < count; i++) left += requests[i] != MPI_REQUEST_NULL;
    for (int next = 0; left > 0; left -= done) {
        while (requests[next] == MPI_REQUEST_NULL) next++;
        done = 1;
        switch (form) {
        case WAIT: CALL(tag, 0, 0, MPI_Wait, &requests[next], status); break;
        case WAITALL: CALL(tag, 0, 0, MPI_Waitall, count, requests, statuses); break;
        case WAITANY: CALL(tag, 0, 0, MPI_Waitany, count, requests, &index, status); break;
        case WAITSOME: CALL(tag, 0, 0, MPI_Waitsome, count, requests, &done, indices, statuses); break;
        case TEST: CALL(tag, 0, 0, MPI_Test, &requests[next], &done, status); break;
        case TESTALL: CALL(tag, 0, 0, MPI_Testall, count, requests, &done, statuses); break;
        case TESTANY: CALL(tag, 0, 0, MPI_Testany, count, requests, &index, &done, status); break;
        case TESTSOME: CALL(tag, 0, 0, MPI_Testsome, count, requests, &done, indices, statuses); break;
        }
        if (form == WAIT || form == TEST) next += done;
        if (form == WAITALL || form == TESTALL) done *= left;
    }
}
