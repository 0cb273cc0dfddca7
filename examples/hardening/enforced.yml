# For machines on which you have audited every risky rule of level 1, and found that it does no harm:
#   dscc apply --params enforced.yml
enforce:
  - confinement
  - crypto_policy
  - firewall
  - forwarding
  - old_passwords
  - ownership
  - password_expiry
  - reverse_path
  - router_advertisements
  - service_shells
  - software
  - tmp
