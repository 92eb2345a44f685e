package live

import "testing"

func TestOnlyLoopbackIsServedInTheClear(t *testing.T) {
	for address, secure := range map[string]bool{
		"127.0.0.1:80": false, "127.3.2.1:80": false, "[::1]:80": false, "localhost:80": false,
		":80": true, "0.0.0.0:80": true, "[::]:80": true, "192.0.2.1:80": true, "localhost.example:80": true, "127.0.0.1.example:80": true,
	} {
		if got := (&Serving{Address: address}).listeners(); len(got) != 1 || got[0].secure != secure {
			t.Errorf("%s: got %+v, want secure=%v", address, got, secure)
		}
	}
}
