#!/bin/sh
# enter_root.sh ROOT CHANGES [SHARED]... -- COMMAND...: the part of debian_root.entering() that runs in the new namespaces.
set -eu
if [ $$ -ne 1 ]; then
    echo "enter_root.sh: run me through debian_root.entering(), which keeps my mounts from this machine" >&2
    exit 2
fi
root=$1 changes=$2
shift 2

if [ -n "$changes" ]; then
    mkdir -p "$changes/upper" "$changes/work"
    mount -t overlay overlay -o "lowerdir=$root,upperdir=$changes/upper,workdir=$changes/work" "$root"
else
    mount --bind "$root" "$root"
fi
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
while [ "$1" != -- ]; do
    mkdir -p "$root$1"
    mount --bind "$1" "$root$1"
    shift
done
shift

# Not chroot, inside which no user namespace can be made.
cd "$root"
/sbin/pivot_root . mnt
umount --lazy /mnt
cd /
# No exec: the first process of a namespace ignores signals, and must reap orphans.
env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root "$@" || exit
