<?xml version="1.0" encoding="UTF-8"?>
<!-- The choices that the benchmark leaves to a site. OpenSCAP's profile selects the rules of every alternative at
     once, and some contradict each other. Nothing else belongs here: a rule that fails is listed in the manual. -->
<Tailoring xmlns="http://checklists.nist.gov/xccdf/1.2" id="xccdf_dscc_tailoring_site">
  <version time="2027-01-01T00:00:00">1</version>
  <Profile id="xccdf_dscc_profile_site" extends="xccdf_org.ssgproject.content_profile_cis_level1_server">
    <title>Level 1 server, with one site's choices</title>

    <!-- One time service must run. The site has systemd-timesyncd, and Debian cannot install chrony beside it. -->
    <select idref="xccdf_org.ssgproject.content_rule_package_chrony_installed" selected="false"/>

    <!-- One firewall must run. The site has ufw, the only one that the profiles of both releases know. -->
    <select idref="xccdf_org.ssgproject.content_rule_package_ufw_removed" selected="false"/>
    <select idref="xccdf_org.ssgproject.content_rule_service_nftables_enabled" selected="false"/>
    <select idref="xccdf_org.ssgproject.content_rule_set_nftables_base_chain" selected="false"/>
    <select idref="xccdf_org.ssgproject.content_rule_package_iptables-persistent_installed" selected="false"/>
    <set-value idref="xccdf_org.ssgproject.content_value_var_network_filtering_service">ufw</set-value>

    <!-- Logs go through rsyslog or through journald alone. The site has rsyslog. -->
    <select idref="xccdf_org.ssgproject.content_rule_journald_disable_forward_to_syslog" selected="false"/>
    <select idref="xccdf_org.ssgproject.content_rule_package_systemd-journal-remote_installed" selected="false"/>
    <select idref="xccdf_org.ssgproject.content_rule_systemd_journal_upload_server_tls" selected="false"/>
    <select idref="xccdf_org.ssgproject.content_rule_systemd_journal_upload_url" selected="false"/>
  </Profile>
</Tailoring>
