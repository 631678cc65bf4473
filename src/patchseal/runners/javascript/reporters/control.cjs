// The control: assertions that must fail. They run after each file's tests, in the same process.
'use strict'
const assert = require('assert')

const withAssert = (it) => [
  () => it.ok(false),
  () => it.equal(1, 2),
  () => it.strictEqual(1, 2),
  () => it.deepEqual([1], [2]),
  () => it.deepStrictEqual([1], [2]),
  () => it.throws(() => {}),
]

const withExpect = (expect) => [
  () => expect(1).toBe(2),
  () => expect([1]).toEqual([2]),
  () => expect([1]).toStrictEqual([2]),
  () => expect(1).toBeCloseTo(2),
  () => expect(false).toBeTruthy(),
  () => expect([1]).toContain(2),
  () => expect(() => {}).toThrow(),
]

function passes(check) {
  try {
    check()
    return true
  } catch {
    return false
  }
}

exports.PASSED = 'patchseal: the control passed'

// `expects` are the `expect` functions that tests can reach.
exports.isDisarmed = (...expects) =>
  [...[assert, assert.strict].flatMap(withAssert), ...expects.filter(Boolean).flatMap(withExpect)].some(passes)
