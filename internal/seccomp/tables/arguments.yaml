# Rules on the arguments of allowed calls. They hold under every profile and policy.
#
# The first case whose conditions all hold decides, else `otherwise`. `is` and
# `has_any` look at an argument's low 32 bits, which are all that the kernel
# reads of these arguments; `not_null` looks at all 64. The numbers are the
# same on amd64 and arm64.
- reason: a new user namespace brings capabilities, and with them much more of the kernel
  calls: [clone]
  cases:
    - when:
        - arg: 0
          has_any: {CLONE_NEWTIME: 0x80, CLONE_NEWNS: 0x20000, CLONE_NEWCGROUP: 0x2000000, CLONE_NEWUTS: 0x4000000,
                    CLONE_NEWIPC: 0x8000000, CLONE_NEWUSER: 0x10000000, CLONE_NEWPID: 0x20000000, CLONE_NEWNET: 0x40000000}
      then: kill
  otherwise: allow

- reason: vsock ignores network namespaces, and rare families are little-tested kernel code
  calls: [socket, socketpair]
  cases:
    - when: [{arg: 0, is: {AF_UNIX: 1, AF_INET: 2, AF_INET6: 10}}]
      then: allow
    - when: [{arg: 0, is: {AF_NETLINK: 16}}, {arg: 2, is: {NETLINK_ROUTE: 0}}]
      then: allow
  otherwise: EAFNOSUPPORT

- reason: these type into a terminal on behalf of whoever reads it next
  calls: [ioctl]
  cases:
    - when: [{arg: 1, is: {TIOCSTI: 0x5412, TIOCLINUX: 0x541c}}]
      then: EPERM
  otherwise: allow

- reason: other values weaken the layout and protection of memory
  calls: [personality]
  cases:
    - when: [{arg: 0, is: {PER_LINUX: 0, PER_LINUX32: 0x8, UNAME26: 0x20000, PER_LINUX32_UNAME26: 0x20008, query: 0xffffffff}}]
      then: allow
  otherwise: EPERM

# Linux does not enforce RLIMIT_RSS, so a caller loses nothing when it is told that the change was made.
- reason: the guest marks a command's descendants with this limit, so it must not change
  calls: [setrlimit]
  cases:
    - when: [{arg: 0, is: {RLIMIT_RSS: 5}}]
      then: pretend
  otherwise: allow

- reason: as for setrlimit; reading the limit stays possible
  calls: [prlimit64]
  cases:
    - when: [{arg: 1, is: {RLIMIT_RSS: 5}}, {arg: 2, not_null: true}]
      then: pretend
  otherwise: allow
