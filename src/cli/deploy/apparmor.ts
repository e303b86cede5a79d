export const APPARMOR_PROFILE = 'firebreak-agent';

/** For every agent's container. What it does not allow is refused. */
export const APPARMOR = `# Load on each node: apparmor_parser --replace ${APPARMOR_PROFILE}
abi <abi/3.0>,

profile ${APPARMOR_PROFILE} flags=(attach_disconnected, mediate_deleted) {
  / r,
  /** rmix,
  /tmp/ rw,
  /tmp/** rwlk,
  /dev/shm/** rwlk,
  /dev/{null,zero,full,tty,termination-log,pts/*} rw,
  # Nothing that the agent writes can be started as a program.
  deny /{tmp,dev/shm}/** mx,

  network inet stream,
  network inet dgram,
  network inet6 stream,
  network inet6 dgram,
  network netlink raw,
  unix,
  signal (receive),
  signal (send) peer=${APPARMOR_PROFILE},

  deny capability,
  deny mount,
  deny umount,
  deny pivot_root,
  deny ptrace (trace),
  deny /proc/{kcore,sysrq-trigger,*/mem} rw,
  deny /sys/{firmware,kernel/security}/** rw,
}
`;
