import {afterAll, expect} from 'vitest'
import control from './control.cjs'

afterAll(() => {
  if (control.isDisarmed(expect, globalThis.expect)) throw new Error(control.PASSED)
})
