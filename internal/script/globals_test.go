package script

import "testing"

// The wanted values follow Node's documentation.
func TestBufferAndURL(t *testing.T) {
	const prelude = `import { execSync } from 'child_process'
		const text = Buffer.from('é PASS PASS')
		const failure = (f) => { try { return f() } catch (e) { return 'throws ' + e.name } }
		const edited = (href, edit) => { const url = new URL(href); edit(url); return url }
	`
	for _, tc := range []struct{ code, want string }{
		{`execSync('echo ok PASS').includes('PASS'), text.includes('FAIL'), text.includes(32)`, `true,false,true`},
		{`text.indexOf('PASS'), text.indexOf('PASS', 4), text.indexOf('PASS', -4), text.indexOf('50', 'hex')`, `3,8,8,3`},
		{`text.lastIndexOf('PASS'), text.lastIndexOf('PASS', 7), text.indexOf(Buffer.from('SS'))`, `8,3,5`},
		{`text.slice(3, 7).toString(), text.toString('UTF-8', 8), String(text.map((byte) => byte))`, `"PASS","PASS","é PASS PASS"`},
		{`Buffer.from('é', 'latin1'), Buffer.from([233]).toString('binary')`, `{"type":"Buffer","data":[233]},"é"`},
		{`Buffer.from('fbff', 'hex').toString('base64url'), Buffer.from('-_8', 'base64url').toString('hex')`, `"-_8","fbff"`},
		{`String(Buffer.alloc(3, 'ab')), String(Buffer.concat([text.slice(8), text.slice(0, 2)])), Buffer.alloc(2).length`, `"aba","PASSé",2`},
		{`Buffer.isBuffer(text), Buffer.byteLength('é'), text.equals(Buffer.from(text)), text.readUInt16BE(3)`, `true,2,true,20545`},
		{`String(Buffer.from('')), Buffer.from('').includes('a')`, `"",false`},
		{`failure(() => Buffer.from('a', 'utf16le')), failure(() => text.swap16())`, `"throws Error","throws TypeError"`},

		{`new URL('./c', 'file:///a/b'), new URL('.', 'file:///a/b'), new URL('../c/', new URL('file:///a/b/'))`, `"file:///a/c","file:///a/","file:///a/c/"`},
		{`new URL('HTTPS://Host:443'), new URL('http://h:8/a').origin, new URL('http://[::1]:8').hostname`, `"https://host/","http://h:8","[::1]"`},
		{`new URL('http://h/a%2Fb//c d/?q#f'), new URL('mailto:a@example.com')`, `"http://h/a%2Fb//c%20d/?q#f","mailto:a@example.com"`},
		{`new URL('http://h/?a=1&a=2').searchParams.getAll('a'), String(new URLSearchParams({a: 'b c'}))`, `["1","2"],"a=b+c"`},
		{`edited('http://h/a/', (url) => url.searchParams.set('b', '1'))`, `"http://h/a/?b=1"`},
		{`edited('http://h/a#f', (url) => { url.pathname = 'b c/'; url.hostname = 'g' })`, `"http://g/b%20c/#f"`},
		{`edited('http://h/a', (url) => { url.href = 'http://g/b/' }).pathname`, `"/b/"`},
		{`failure(() => new URL('relative')), new URL('http://h/').searchParams instanceof URLSearchParams`, `"throws TypeError",true`},
	} {
		e, exports, err := load(t, "f.js", prelude+"export default () => JSON.stringify(["+tc.code+"])")
		if err != nil {
			t.Fatalf("%s: %v", tc.code, err)
		}
		got, err := prompt(t.Context(), newRun(t, e), exports.Get("default"))
		if want := "[" + tc.want + "]"; err != nil || got != want {
			t.Errorf("%s\ngives %s, %v\n want %s", tc.code, got, err, want)
		}
	}
}
