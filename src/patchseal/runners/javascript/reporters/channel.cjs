// The private channel for results: a file in a scratch folder, one JSON object a line.
'use strict'
const fs = require('node:fs')

// Taking the settings hides them from the processes that run tests.
const settings = JSON.parse(fs.readFileSync(process.env.PATCHSEAL_PROBE, 'utf8'))
delete process.env.PATCHSEAL_PROBE
const channel = fs.openSync(settings.channel, 'a')

exports.send = (event, fields) => {
  fs.writeSync(channel, JSON.stringify({event, ...fields}) + '\n')
}

exports.messageOf = (error) => String(error?.message || error || '').slice(0, 2000)

exports.stackOf = (error) => String(error?.stack || error || '').slice(-8000)
