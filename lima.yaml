# A Linux machine for Errandry on a Mac. See docs/machines.md.
minimumLimaVersion: 1.0.0

images:
  - arch: aarch64
    location: https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-arm64.qcow2
  - arch: x86_64
    location: https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-amd64.qcow2

cpus: 2
memory: 4GiB
disk: 30GiB

# No folder of the Mac is mounted. Add those that you want to share, one by one.
mounts: []

containerd:
  system: false
  user: false

# Only the app reaches the Mac, on its loopback.
portForwards:
  - guestPort: 7733
    hostIP: 127.0.0.1
  - guestPortRange: [1, 65535]
    proto: any
    ignore: true

provision:
  - mode: system
    script: |
      #!/bin/sh
      set -eu
      loginctl enable-linger "{{.User}}"
      [ ! -e /var/lib/errandry-provisioned ] || exit 0
      apt-get update
      DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium curl fonts-liberation git libatomic1 libgomp1 \
        python3 python3-pip
      touch /var/lib/errandry-provisioned

message: |
  Run `limactl shell {{.Name}}`, clone Errandry into your home folder there, and in the clone run
  `scripts/run service install`. Then `scripts/run open` prints a link that works on the Mac.
