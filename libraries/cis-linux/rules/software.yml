- name: automount
  packages: [autofs]
  units: [autofs]
  rows: package_autofs_removed
- name: avahi
  packages: [avahi, avahi-daemon]
  units: [avahi-daemon.socket, avahi-daemon]
  rows: package_avahi_removed
- name: dhcp
  packages: [dhcp-server, isc-dhcp-server, kea, kea-dhcp4-server, kea-dhcp6-server, kea-dhcp-ddns-server]
  units: [dhcpd, dhcpd6, isc-dhcp-server, isc-dhcp-server6, kea-dhcp4, kea-dhcp6, kea-dhcp-ddns, kea-dhcp4-server,
    kea-dhcp6-server, kea-dhcp-ddns-server]
  rows: package_dhcp_removed package_kea_removed
- name: dns
  packages: [bind, bind9]
  units: [named]
  rows: package_bind_removed
- name: dnsmasq
  packages: [dnsmasq]
  units: [dnsmasq]
  rows: package_dnsmasq_removed
- name: ftp_client
  packages: [ftp, tnftp]
  units: []
  rows: package_ftp_removed
  is_obsolete: true
- name: ftp_server
  packages: [vsftpd]
  units: [vsftpd]
  rows: package_vsftpd_removed
- name: imap
  packages: [cyrus-imapd, dovecot, dovecot-core, dovecot-imapd, dovecot-pop3d]
  units: [cyrus-imapd, dovecot.socket, dovecot]
  rows: package_dovecot_removed
- name: inetd
  packages: [inetutils-inetd, openbsd-inetd, xinetd]
  units: [inetd, inetutils-inetd, xinetd]
  rows: package_xinetd_removed
- name: ldap_client
  packages: [ldap-utils, openldap-clients]
  units: []
  rows: package_openldap-clients_removed
- name: ldap_server
  packages: [openldap-servers, slapd]
  units: [slapd]
  rows: package_openldap-servers_removed
- name: nfs_server
  packages: [nfs-kernel-server]
  units: [nfs-server]
  rows: package_nfs-kernel-server_removed
- name: nis
  packages: [nis, ypbind, ypbind-mt, ypserv]
  units: [ypbind, ypserv]
  rows: package_nis_removed package_ypserv_removed
- name: prelink
  packages: [prelink]
  units: []
  rows: package_prelink_removed
  is_obsolete: true
- name: printing
  packages: [cups, cups-daemon]
  units: [cups.socket, cups]
  rows: package_cups_removed
- name: proxy
  packages: [squid]
  units: [squid]
  rows: package_squid_removed
- name: rpc
  packages: [nfs-common, nfs-utils, rpcbind]
  units: [rpcbind.socket, rpcbind]
  rows: package_rpcbind_removed
- name: rsh
  packages: [rsh, rsh-client, rsh-server]
  units: []
  rows: package_rsh_removed
  is_obsolete: true
- name: rsync
  packages: [rsync]
  units: [rsync, rsyncd.socket, rsyncd]
  rows: package_rsync_removed
- name: samba
  packages: [samba]
  units: [smb, smbd]
  rows: package_samba_removed
- name: snmp
  packages: [net-snmp, snmpd]
  units: [snmpd]
  rows: package_net-snmp_removed
- name: talk
  packages: [inetutils-talk, talk, talk-server, talkd]
  units: []
  rows: package_talk_removed
  is_obsolete: true
- name: telnet_client
  packages: [inetutils-telnet, telnet]
  units: []
  rows: package_telnet_removed
  is_obsolete: true
- name: telnet_server
  packages: [inetutils-telnetd, telnet-server, telnetd]
  units: [telnet.socket]
  rows: package_telnetd_removed
- name: tftp_client
  packages: [tftp]
  units: []
  rows: package_tftp_removed
  is_obsolete: true
- name: tftp_server
  packages: [atftpd, tftp-server, tftpd, tftpd-hpa]
  units: [atftpd.socket, atftpd, tftp.socket, tftp, tftpd-hpa]
  rows: package_tftp-server_removed
- name: web
  packages: [apache2, httpd, httpd-core, nginx, nginx-core, nginx-extras, nginx-full, nginx-light]
  units: [apache2, httpd.socket, httpd, nginx]
  rows: package_httpd_removed package_nginx_removed
