# Settings of glovebox.service. The keys are the flags of `glovebox up --help`.
# After a change: glovebox up --config /etc/glovebox/glovebox.yaml --check

listen: 127.0.0.1:7580
# tls-cert: /etc/glovebox/tls.pem
# tls-key: /etc/glovebox/tls.key
# metrics-listen: 127.0.0.1:9580
