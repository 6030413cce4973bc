# Glovebox in a Linux machine on a Mac, with Lima.
#
# UNTESTED: nobody has started this file. Its keys were checked against Lima's
# templates/default.yaml, and Glovebox has not been tested on arm64.
#
# From the top of a clone:
#   limactl start --name glovebox --mount-only "$PWD" deploy/lima/glovebox.yaml

minimumLimaVersion: 2.0.0

base:
- template:_images/debian-13

cpus: 4
memory: 8GiB
disk: 60GiB

containerd:
  system: false
  user: false

provision:
- mode: system
  script: |
    #!/bin/sh
    set -eu
    command -v make && command -v git && exit
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install --yes --no-install-recommends git make

# The API and the console, the tool layer, and previews reach the Mac's loopback. Nothing else does.
portForwards:
- guestPort: 7580
- guestPort: 7590
- guestPort: 7600
- guestIP: 0.0.0.0
  guestIPMustBeZero: false
  proto: any
  ignore: true

message: |
  From the top of your clone, which the machine can only read:
    limactl shell {{.Name}} sh -c 'git -c safe.directory="*" clone . ~/glovebox && make -C ~/glovebox up'
  Then, for a glovebox on the Mac:
    export $(limactl shell {{.Name}} cat /var/lib/glovebox/admin.env)
