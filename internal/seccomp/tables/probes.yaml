# Calls that ordinary programs try and can do without. Where neither the
# profile nor the policy allows one, it fails with `errno` instead of killing.
- reason: a filter cannot read its flags; the C library falls back to clone
  errno: ENOSYS
  calls: [clone3]
- reason: libuv and other event loops fall back to epoll and threads
  errno: ENOSYS
  calls: [io_uring_setup, io_uring_enter, io_uring_register]
- reason: shortcuts for which libraries keep a slower way
  errno: ENOSYS
  calls: [vmsplice, cachestat, kcmp, name_to_handle_at, memfd_secret, process_madvise, file_setattr,
          lsm_get_self_attr, lsm_list_modules]
- reason: libnuma takes this for a machine with one node
  errno: ENOSYS
  calls: [mbind, set_mempolicy, move_pages, migrate_pages]
- reason: stack unwinders test an address this way, and then use a pipe
  errno: EPERM
  calls: [process_vm_readv]
- reason: monitoring libraries ask whether the clock is in step
  errno: EPERM
  calls: [adjtimex, clock_adjtime]
- reason: under `tool`, cp, mv and sed -i take this for a file system without access lists
  errno: EOPNOTSUPP
  calls: [setxattr, lsetxattr, fsetxattr, setxattrat, removexattr, lremovexattr, fremovexattr, removexattrat]
- reason: under `tool`, nice and thread pools go on at the priority and on the CPUs they have
  errno: EPERM
  calls: [setpriority, sched_setaffinity, sched_setscheduler]
