# shellcheck shell=bash
# Gives a throwaway root neighbours, each in a network namespace of its own:
#
#   near 10.1.0.2, fd00:1::2     -+
#                                 +- router - eth0 (the root, 10.9.0.1, fd00:9::1) eth1 - behind 10.8.0.2
#   far  192.0.2.2, 2001:db8::2  -+

# on NAMESPACE COMMAND...
on() { nsenter --net="/run/netns/$1" "${@:2}"; }

# join A A_INTERFACE B B_INTERFACE IPV4_STEM IPV6_STEM: A gets the address 1 and B the address 2.
join() {
  on "$1" ip link add "$2" type veth peer name "$4" netns "$3"
  printf '%s\n' "address add $5.1/24 dev $2" "address add $6::1/64 dev $2" "link set $2 up" | on "$1" ip -batch -
  printf '%s\n' "address add $5.2/24 dev $4" "address add $6::2/64 dev $4" "link set $4 up" | on "$3" ip -batch -
}

# gateway NAMESPACE IPV4 IPV6
gateway() { printf 'route add default via %s\n' "$2" "$3" | on "$1" ip -batch -; }

ip netns attach root $$
for name in router near far behind; do ip netns add "$name"; done
for name in root router near far behind; do
  on "$name" sysctl --quiet net.ipv6.conf.{all,default}.accept_dad=0 net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
done
join root eth0 router inward 10.9.0 fd00:9
join root eth1 behind eth0 10.8.0 fd00:8
join router near near eth0 10.1.0 fd00:1
join router far far eth0 192.0.2 2001:db8
gateway root 10.9.0.2 fd00:9::2
gateway behind 10.8.0.1 fd00:8::1
gateway near 10.1.0.1 fd00:1::1
gateway far 192.0.2.1 2001:db8::1
on router ip route add 10.8.0.0/24 via 10.9.0.1
