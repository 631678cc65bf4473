'use strict'
const {afterAll, expect, jest: own} = require('@jest/globals')
const {appendFileSync} = own.requireActual('fs')
own.unmock('./control.cjs').unmock('assert')
const control = require('./control.cjs')

afterAll(() => {
  const loaded = {event: 'loaded', files: Object.keys(require.cache)}
  appendFileSync(`${__dirname}/notes`, JSON.stringify(loaded) + '\n')
  if (control.isDisarmed(expect, globalThis.expect)) throw new Error(control.PASSED)
})
