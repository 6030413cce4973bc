# The `code` profile: what compilers, package managers, test suites and servers need besides.
extends: tool
allow:
  - reason: servers, and Python's multiprocessing managers
    calls: [listen, accept, accept4]
  - reason: just-in-time compilers and shared buffers map anonymous files
    calls: [memfd_create]
  - reason: named pipes, as in make's job server; a device takes a capability
    calls: [mknod, mknodat]
  - reason: tar, cp, rsync and pip carry extended attributes over
    calls: [setxattr, lsetxattr, fsetxattr, setxattrat, removexattr, lremovexattr, fremovexattr, removexattrat]
  - reason: dpkg and sync flush whole file systems
    calls: [sync, syncfs]
  - reason: System V IPC for databases and fakeroot, in the sandbox's own IPC namespace
    calls: [shmget, shmat, shmdt, shmctl, semget, semop, semtimedop, semctl, msgget, msgsnd, msgrcv, msgctl]
  - reason: POSIX message queues, in the same namespace
    calls: [mq_open, mq_unlink, mq_timedsend, mq_timedreceive, mq_notify, mq_getsetattr]
  - reason: asynchronous file access in databases
    calls: [io_setup, io_destroy, io_submit, io_cancel, io_getevents, io_pgetevents]
  - reason: nice, taskset, ionice and thread pools tune themselves, within the cgroup's limits
    calls: [setpriority, sched_setaffinity, sched_setattr, sched_setparam, sched_setscheduler, ioprio_get, ioprio_set]
  - reason: the JVM and numerical libraries place their own memory
    calls: [mbind, set_mempolicy, set_mempolicy_home_node]
  - reason: databases and key agents pin all their memory, within RLIMIT_MEMLOCK
    calls: [mlockall, munlockall]
  - reason: setarch and debuggers; see arguments.yaml
    calls: [personality]
