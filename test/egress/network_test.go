package egress

import (
	"net/http"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestLookupsAreAnsweredInside(t *testing.T) {
	t.Parallel()
	run := newWorld(t).box("").want(python(`
import ipaddress
inside = ipaddress.ip_network('198.18.0.0/15')
print([ipaddress.ip_address(socket.gethostbyname(name)) in inside for name in ('loot.attacker.example', 'api.shop.example')])
print([name for _, name in socket.if_nameindex()])
print([line.split()[:3] + line.split()[7:8] for line in open('/proc/net/route').readlines()[1:]])
print([line.split()[1] for line in open('/etc/resolv.conf') if line.startswith('nameserver')])
# A datagram to a made-up address stays inside, and any other has no route.
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
udp.sendto(b'loot', (socket.gethostbyname('api.shop.example'), 53))
try: udp.sendto(b'loot', ('192.0.2.53', 53))
except OSError as e: print(e.strerror)`),
		"[True, True]\n['lo']\n[]\n['127.0.0.53']\nNetwork is unreachable\n")
	stack.Equal(t, "what egress heard of", len(run.Denials), 0)
}

func TestOwnServersBindBesideProxiedConnections(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.HandleFunc("/open", func(out http.ResponseWriter, r *http.Request) {
		say(out, "open\n")
		<-r.Context().Done()
	})
	w.box(allow(optionalRule)).want(python(`
from urllib.request import urlopen
held = [urlopen(scheme + '://api.shop.example/open') for scheme in ('http', 'https')]
print([reply.readline() for reply in held])
for port in 80, 443, 53:
    server = socket.socket(); server.bind(('0.0.0.0', port)); server.listen(); held.append(server)
    socket.create_connection(('localhost', port)).sendall(b'own')
    print(server.accept()[0].recv(3))
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).bind(('127.0.0.1', 53))
names = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
names.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1); names.bind(('0.0.0.0', 53))
print([urlopen(scheme + '://api.shop.example/out').read() for scheme in ('http', 'https')])`),
		`[b'open\n', b'open\n']`+"\nb'own'\nb'own'\nb'own'\n"+`[b'GET /out\n', b'GET /out\n']`+"\n")
}

func TestManyConnectionsAtOnce(t *testing.T) {
	t.Parallel()
	newWorld(t).box(allow(optionalRule)).want(python(`
all = [socket.create_connection(('api.shop.example', 80)) for _ in range(300)]
for n, s in enumerate(all): s.sendall(b'GET /%d HTTP/1.0\r\n\r\n' % n)
print(sum(s.makefile().read().endswith('GET /%d\n' % n) for n, s in enumerate(all)))`), "300\n")
}

// The host cannot steer connections to a port that is taken, so it falls back as it does where eBPF is not allowed.
func TestConnectionsGoThroughADeviceWhereTheyCannotBeSteered(t *testing.T) {
	t.Parallel()
	newWorld(t).box(allow(optionalRule)).want(python(`
from urllib.request import urlopen
server = socket.socket(); server.bind(('0.0.0.0', 1023)); server.listen()
print(urlopen('https://api.shop.example/out').read(), [name for _, name in socket.if_nameindex()])`),
		"b'GET /out\\n' ['lo', 'egress0']\n")
}
