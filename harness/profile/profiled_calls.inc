// The calls that mpi_profile.cpp times, each with the size of the message that it sends.
// A receive has none, so that no message is counted twice.

PROFILE(Send, (const void* b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
        (b, n, t, to, tag, c), bytes(n, t))
PROFILE(Ssend, (const void* b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
        (b, n, t, to, tag, c), bytes(n, t))
PROFILE(Rsend, (const void* b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
        (b, n, t, to, tag, c), bytes(n, t))
PROFILE(Bsend, (const void* b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
        (b, n, t, to, tag, c), bytes(n, t))
PROFILE(Isend, (const void* b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request* r),
        (b, n, t, to, tag, c, r), bytes(n, t))
PROFILE(Issend, (const void* b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request* r),
        (b, n, t, to, tag, c, r), bytes(n, t))
PROFILE(Recv, (void* b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status* s),
        (b, n, t, from, tag, c, s), no_message)
PROFILE(Irecv, (void* b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request* r),
        (b, n, t, from, tag, c, r), no_message)
PROFILE(Sendrecv, (const void* b, int n, MPI_Datatype t, int to, int tag, void* b2, int n2, MPI_Datatype t2, int from, int tag2, MPI_Comm c, MPI_Status* s),
        (b, n, t, to, tag, b2, n2, t2, from, tag2, c, s), bytes(n, t))
PROFILE(Sendrecv_replace, (void* b, int n, MPI_Datatype t, int to, int tag, int from, int tag2, MPI_Comm c, MPI_Status* s),
        (b, n, t, to, tag, from, tag2, c, s), bytes(n, t))
PROFILE(Probe, (int from, int tag, MPI_Comm c, MPI_Status* s),
        (from, tag, c, s), no_message)
PROFILE(Iprobe, (int from, int tag, MPI_Comm c, int* done, MPI_Status* s),
        (from, tag, c, done, s), no_message)
PROFILE(Start, (MPI_Request* r),
        (r), no_message)
PROFILE(Startall, (int n, MPI_Request* r),
        (n, r), no_message)
PROFILE(Wait, (MPI_Request* r, MPI_Status* s),
        (r, s), no_message)
PROFILE(Waitall, (int n, MPI_Request* r, MPI_Status* s),
        (n, r, s), no_message)
PROFILE(Waitany, (int n, MPI_Request* r, int* i, MPI_Status* s),
        (n, r, i, s), no_message)
PROFILE(Waitsome, (int n, MPI_Request* r, int* done, int* i, MPI_Status* s),
        (n, r, done, i, s), no_message)
PROFILE(Test, (MPI_Request* r, int* done, MPI_Status* s),
        (r, done, s), no_message)
PROFILE(Testall, (int n, MPI_Request* r, int* done, MPI_Status* s),
        (n, r, done, s), no_message)
PROFILE(Testany, (int n, MPI_Request* r, int* i, int* done, MPI_Status* s),
        (n, r, i, done, s), no_message)
PROFILE(Barrier, (MPI_Comm c),
        (c), no_message)
PROFILE(Ibarrier, (MPI_Comm c, MPI_Request* r),
        (c, r), no_message)
PROFILE(Bcast, (void* b, int n, MPI_Datatype t, int root, MPI_Comm c),
        (b, n, t, root, c), bytes(n, t))
PROFILE(Ibcast, (void* b, int n, MPI_Datatype t, int root, MPI_Comm c, MPI_Request* r),
        (b, n, t, root, c, r), bytes(n, t))
PROFILE(Reduce, (const void* b, void* b2, int n, MPI_Datatype t, MPI_Op o, int root, MPI_Comm c),
        (b, b2, n, t, o, root, c), bytes(n, t))
PROFILE(Allreduce, (const void* b, void* b2, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
        (b, b2, n, t, o, c), bytes(n, t))
PROFILE(Scan, (const void* b, void* b2, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
        (b, b2, n, t, o, c), bytes(n, t))
PROFILE(Exscan, (const void* b, void* b2, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
        (b, b2, n, t, o, c), bytes(n, t))
PROFILE(Reduce_scatter_block, (const void* b, void* b2, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
        (b, b2, n, t, o, c), bytes(n, t))
PROFILE(Iallreduce, (const void* b, void* b2, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c, MPI_Request* r),
        (b, b2, n, t, o, c, r), bytes(n, t))
PROFILE(Reduce_scatter, (const void* b, void* b2, const int* n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
        (b, b2, n, t, o, c), no_message)
PROFILE(Gather, (const void* b, int n, MPI_Datatype t, void* b2, int n2, MPI_Datatype t2, int root, MPI_Comm c),
        (b, n, t, b2, n2, t2, root, c), sent(b, n, t, n2, t2))
PROFILE(Scatter, (const void* b, int n, MPI_Datatype t, void* b2, int n2, MPI_Datatype t2, int root, MPI_Comm c),
        (b, n, t, b2, n2, t2, root, c), sent(b2, n2, t2, n, t))
PROFILE(Allgather, (const void* b, int n, MPI_Datatype t, void* b2, int n2, MPI_Datatype t2, MPI_Comm c),
        (b, n, t, b2, n2, t2, c), sent(b, n, t, n2, t2))
PROFILE(Alltoall, (const void* b, int n, MPI_Datatype t, void* b2, int n2, MPI_Datatype t2, MPI_Comm c),
        (b, n, t, b2, n2, t2, c), sent(b, n, t, n2, t2))
PROFILE(Ialltoall, (const void* b, int n, MPI_Datatype t, void* b2, int n2, MPI_Datatype t2, MPI_Comm c, MPI_Request* r),
        (b, n, t, b2, n2, t2, c, r), sent(b, n, t, n2, t2))
PROFILE(Gatherv, (const void* b, int n, MPI_Datatype t, void* b2, const int* n2, const int* at, MPI_Datatype t2, int root, MPI_Comm c),
        (b, n, t, b2, n2, at, t2, root, c), sent(b, n, t, 0, t2))
PROFILE(Allgatherv, (const void* b, int n, MPI_Datatype t, void* b2, const int* n2, const int* at, MPI_Datatype t2, MPI_Comm c),
        (b, n, t, b2, n2, at, t2, c), sent(b, n, t, 0, t2))
PROFILE(Scatterv, (const void* b, const int* n, const int* at, MPI_Datatype t, void* b2, int n2, MPI_Datatype t2, int root, MPI_Comm c),
        (b, n, at, t, b2, n2, t2, root, c), sent(b2, n2, t2, 0, t))
PROFILE(Alltoallv, (const void* b, const int* n, const int* at, MPI_Datatype t, void* b2, const int* n2, const int* at2, MPI_Datatype t2, MPI_Comm c),
        (b, n, at, t, b2, n2, at2, t2, c), no_message)
PROFILE(Put, (const void* b, int n, MPI_Datatype t, int to, MPI_Aint at, int n2, MPI_Datatype t2, MPI_Win w),
        (b, n, t, to, at, n2, t2, w), bytes(n, t))
PROFILE(Get, (void* b, int n, MPI_Datatype t, int from, MPI_Aint at, int n2, MPI_Datatype t2, MPI_Win w),
        (b, n, t, from, at, n2, t2, w), bytes(n, t))
PROFILE(Win_fence, (int hint, MPI_Win w),
        (hint, w), no_message)
