# The `tool` profile: enough for a shell, an HTTP client, git, Python and Node
# to read, compute and write files. A name that an architecture lacks is skipped there.
allow:
  - reason: open, read and write files
    calls: [open, openat, openat2, creat, close, close_range, read, readv, pread64, preadv, preadv2,
            write, writev, pwrite64, pwritev, pwritev2, lseek]
  - reason: redirection and pipelines
    calls: [dup, dup2, dup3, pipe, pipe2, fcntl, flock]
  - reason: terminals and non-blocking descriptors; see arguments.yaml
    calls: [ioctl]
  - reason: cp, cat and language libraries copy without a buffer of their own
    calls: [sendfile, splice, tee, copy_file_range]
  - reason: size files, make them durable and hint at how they are read
    calls: [truncate, ftruncate, fallocate, fsync, fdatasync, sync_file_range, fadvise64, readahead]
  - reason: look at files and folders
    calls: [stat, lstat, fstat, newfstatat, statx, access, faccessat, faccessat2, readlink, readlinkat,
            getdents, getdents64, getcwd, chdir, fchdir]
  - reason: df and findmnt describe the sandbox's own mounts
    calls: [statfs, fstatfs, statmount, listmount]
  - reason: ls and cp look for access lists, labels and file flags
    calls: [getxattr, lgetxattr, fgetxattr, getxattrat, listxattr, llistxattr, flistxattr, listxattrat, file_getattr]
  - reason: create, rename and remove names
    calls: [mkdir, mkdirat, rmdir, rename, renameat, renameat2, link, linkat, symlink, symlinkat, unlink, unlinkat]
  - reason: tar, cp and git restore modes, times and owners; a new owner takes a capability
    calls: [umask, chmod, fchmod, fchmodat, fchmodat2, chown, fchown, lchown, fchownat, utime, utimes, utimensat, futimesat]
  - reason: tail -f and file watchers
    calls: [inotify_init, inotify_init1, inotify_add_watch, inotify_rm_watch]

  - reason: allocators and the dynamic loader
    calls: [brk, mmap, munmap, mremap, mprotect, madvise, msync, mincore]
  - reason: the C library and V8 harden their own memory
    calls: [mseal, map_shadow_stack, pkey_alloc, pkey_free, pkey_mprotect]
  - reason: cryptographic libraries pin keys, within RLIMIT_MEMLOCK
    calls: [mlock, mlock2, munlock]

  - reason: start programs and threads; see arguments.yaml
    calls: [clone, fork, vfork, execve, execveat]
  - reason: end, and wait for children
    calls: [exit, exit_group, wait4, waitid, pidfd_open]
  - reason: the C library sets up each thread
    calls: [arch_prctl, set_tid_address, set_robust_list, rseq, rseq_slice_yield]
  - reason: locks between threads
    calls: [futex, futex_waitv, futex_wait, futex_wake, futex_requeue, membarrier, sched_yield]
  - reason: job control
    calls: [getpid, getppid, gettid, getpgid, getpgrp, setpgid, getsid, setsid]
  - reason: signals, which reach only the sandbox's own processes
    calls: [kill, tkill, tgkill, pidfd_send_signal, rt_sigqueueinfo, rt_tgsigqueueinfo, rt_sigaction, rt_sigprocmask,
            rt_sigreturn, rt_sigpending, rt_sigsuspend, rt_sigtimedwait, sigaltstack, signalfd, signalfd4, pause]
  - reason: the kernel makes these calls on a process's behalf
    calls: [restart_syscall, uretprobe, uprobe]

  - reason: ask who the process is
    calls: [getuid, geteuid, getresuid, getgid, getegid, getresgid, getgroups, capget]
  - reason: posix_spawn, bash and apt reset their ids, which gains nothing without a capability
    calls: [setuid, setreuid, setresuid, setfsuid, setgid, setregid, setresgid, setfsgid, setgroups, capset]
  - reason: a program may name its threads and confine itself further
    calls: [prctl, seccomp, landlock_create_ruleset, landlock_add_rule, landlock_restrict_self]
  - reason: ulimit, and runtimes that raise their descriptor limit; see arguments.yaml
    calls: [getrlimit, setrlimit, prlimit64]
  - reason: runtimes size their heaps and thread pools
    calls: [uname, sysinfo, getrusage, times, getcpu, getpriority, get_mempolicy, sched_getaffinity, sched_getattr,
            sched_getparam, sched_getscheduler, sched_get_priority_max, sched_get_priority_min, sched_rr_get_interval]
  - reason: seeds for hash tables and keys for TLS
    calls: [getrandom]

  - reason: read the clock, sleep and set timers
    calls: [time, gettimeofday, clock_gettime, clock_getres, nanosleep, clock_nanosleep, alarm, getitimer, setitimer,
            timer_create, timer_settime, timer_gettime, timer_getoverrun, timer_delete,
            timerfd_create, timerfd_settime, timerfd_gettime]
  - reason: event loops
    calls: [poll, ppoll, select, pselect6, epoll_create, epoll_create1, epoll_ctl, epoll_wait, epoll_pwait, epoll_pwait2,
            eventfd, eventfd2]
  - reason: network clients; name lookup binds a netlink socket; see arguments.yaml
    calls: [socket, socketpair, bind, connect, shutdown, getsockname, getpeername, getsockopt, setsockopt,
            sendto, sendmsg, sendmmsg, recvfrom, recvmsg, recvmmsg]
