# Calls that no profile and no policy can allow. Each reason ends the sentence
# "NAME can never be allowed: it …".
- reason: changes what the file system shows, on which file rules rest
  calls: [mount, umount2, mount_setattr, move_mount, open_tree, open_tree_attr, fsopen, fsconfig, fsmount, fspick,
          pivot_root, chroot]
- reason: makes, joins or lists namespaces
  calls: [unshare, setns, listns]
- reason: hides its namespace flags from the filter
  calls: [clone3]
- reason: performs operations that the filter never sees
  calls: [io_uring_setup, io_uring_enter, io_uring_register]
- reason: opens a file without a path, past the sandbox's mounts
  calls: [open_by_handle_at]
- reason: loads code into the kernel or takes it out
  calls: [bpf, kexec_load, kexec_file_load, init_module, finit_module, delete_module, create_module]
- reason: reaches key rings that namespaces do not keep apart
  calls: [keyctl, add_key, request_key]
- reason: can stall the kernel in the middle of a copy, which makes races exploitable
  calls: [userfaultfd]
- reason: observes the kernel or other sandboxes
  calls: [perf_event_open, syslog, fanotify_init, fanotify_mark, lookup_dcookie]
- reason: administers the whole machine
  calls: [reboot, swapon, swapoff, acct, quotactl, quotactl_fd, settimeofday, clock_settime, vhangup, iopl, ioperm]
- reason: is obsolete, and the kernel code behind it is absent or barely maintained
  calls: [uselib, _sysctl, sysfs, ustat, nfsservctl, get_kernel_syms, query_module, getpmsg, putpmsg, afs_syscall,
          tuxcall, security, vserver, epoll_ctl_old, epoll_wait_old]
