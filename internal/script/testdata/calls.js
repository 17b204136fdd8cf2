// Runs each call of calls.txt, in Node.js or in lump, and gives one answer a line.
import * as buffer from 'node:buffer'
import * as cp from 'node:child_process'
import * as nodeCrypto from 'node:crypto'
import * as fs from 'node:fs'
import * as fsp from 'node:fs/promises'
import * as os from 'node:os'
import * as path from 'node:path'
import * as nodeProcess from 'node:process'
import * as url from 'node:url'
import * as util from 'node:util'

export const offered = () => [buffer, cp, nodeCrypto, fs, fsp, os, path, nodeProcess, url, util, process].flatMap((module) => Object.keys(module)).join()

const server = process.env.SERVER
const root = process.cwd()
const text = Buffer.from('é PASS PASS')
const hex = (data) => Buffer.from(data).toString('hex')
const sleep = (millis) => new Promise((done) => setTimeout(done, millis))

// Only the codes of the system's errors are compared. Node's own, and messages, are not.
const thrown = (error) => (/^E[A-Z]+$/.test(error.code) ? `throws ${error.code}` : 'throws')

function attempt(fn, show = thrown) {
  try {
    return fn()
  } catch (error) {
    return show(error)
  }
}

// Lets edit change a value, and returns the value.
function after(value, edit) {
  edit(value)
  return value
}

// Returns what happens to a child, up to its "close".
function events(child) {
  const seen = []
  let output = ''
  child.stdout?.on('data', (piece) => (output += piece))
  child.on('error', (error) => seen.push(error.code))
  child.once('exit', (...end) => seen.push(end))
  return new Promise((done) => child.on('close', () => done([...seen, output])))
}

// Applies fn to every text of up to five of the characters, and returns a digest of the results.
function forAll(characters, fn) {
  const texts = ['']
  for (const shorter of texts) if (shorter.length < 5) texts.push(...[...characters].map((character) => shorter + character))
  return nodeCrypto.createHash('md5').update(JSON.stringify(texts.map((each) => fn(each)))).digest('hex')
}

function shown(_, value) {
  if (value === undefined || typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return `<${value}>`
  return typeof value === 'string' ? value.replaceAll(root, 'ROOT').replaceAll(server, 'SERVER') : value
}

export default async function answers() {
  const lines = []
  for (const call of [/* CALLS */]) {
    lines.push(await call().then((value) => JSON.stringify(value, shown), thrown))
  }
  return lines.join('\n')
}
