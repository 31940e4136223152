#!/bin/bash
# with_sshd.sh FOLDER COMMAND...: runs COMMAND beside an sshd that `ssh -F FOLDER/ssh_config mic0`
# reaches. Its sessions get BusyBox and nothing else, and a /proc/PID/status without RssAnon, as on
# Linux 2.6.38. Run it in new network and mount namespaces, as root.
set -eu
folder=$1
shift
ip link set lo up
mount -t tmpfs tmpfs /run
mkdir /run/sshd "$folder/bin"
busybox=$(command -v busybox)
for key in host user; do
    ssh-keygen -q -t ed25519 -N '' -f "$folder/$key"
done
# BusyBox's shell prefers its own applets to PATH, so the old kernel's cat is a function.
cat >"$folder/login" <<END
echo Welcome to the card
cat() { $busybox cat "\$@" | $busybox grep -v -E '^(Rss|MemAvailable)'; }
script=\$SSH_ORIGINAL_COMMAND
PATH=$folder/bin
eval "\$script"
END
"$busybox" --install -s "$folder/bin"
cat >"$folder/sshd_config" <<END
ListenAddress 127.0.0.1:2222
HostKey $folder/host
AuthorizedKeysFile $folder/user.pub
PidFile $folder/sshd.pid
PermitRootLogin prohibit-password
PasswordAuthentication no
StrictModes no
ForceCommand exec $busybox sh $folder/login
END
echo "[127.0.0.1]:2222 $(cat "$folder/host.pub")" >"$folder/known_hosts"
cat >"$folder/ssh_config" <<END
Host mic0
    HostName 127.0.0.1
    Port 2222
    IdentityFile $folder/user
    IdentitiesOnly yes
    UserKnownHostsFile $folder/known_hosts
    BatchMode yes
END
/usr/sbin/sshd -D -f "$folder/sshd_config" -E "$folder/sshd.log" &
trap 'kill $!' EXIT
for _ in $(seq 500); do
    [ -s "$folder/sshd.pid" ] && break
    sleep 0.02
done
"$@"
