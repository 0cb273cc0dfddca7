#!/bin/bash
# Runs in the server's files. It adds an administrator with a password and a key, and a second user.
set -euo pipefail
useradd --create-home --shell /bin/bash --groups sudo admin
useradd --create-home --shell /bin/bash dev
chpasswd <<<$'admin:Corr3ct-horse-Battery\ndev:An0ther-long-Phrase'
ssh-keygen -q -t ed25519 -N '' -f /root/admin-key
install -d -o admin -g admin -m 700 /home/admin/.ssh
install -o admin -g admin -m 600 /root/admin-key.pub /home/admin/.ssh/authorized_keys
