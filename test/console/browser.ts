import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { delimiter, join } from 'node:path'
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core'
import { afterAll, describe, expect, onTestFinished } from 'vitest'
import { loginLink } from '../../src/server/auth/credentials.js'
import type { TestServer } from '../support/server.js'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']
const executablePath =
  process.env.CHROMIUM ||
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find((path) => existsSync(path))

if (!executablePath) {
  const notice = 'The console tests need Chromium: put it on PATH, or name it in CHROMIUM.'
  if (process.env.CI === 'true') throw new Error(notice)
  console.warn(`Skipped. ${notice}`)
}

/** `describe`, for tests that need the browser. They run on the built console. */
export const describeInBrowser = describe.skipIf(!executablePath)

/** `otherOrigin` is a second server of the test's that the page may reach. */
type PageOptions = BrowserContextOptions & { otherOrigin?: string }

let launched: Promise<Browser> | undefined
afterAll(async () => (await launched)?.close())

/** A page in a profile of its own. The test fails on a page error, a CSP violation or a request to another origin. */
export async function openPage(url: string, { otherOrigin, ...options }: PageOptions = {}): Promise<Page> {
  launched ??= chromium.launch({
    executablePath,
    args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  })
  const context = await (await launched).newContext({ locale: 'en-US', reducedMotion: 'reduce', ...options })
  context.setDefaultTimeout(20_000)
  const { origin } = new URL(url)
  const faults: string[] = []
  context.on('weberror', (error) => faults.push(`Page error: ${error.error().stack}`))
  context.on('request', (request) => {
    const target = new URL(request.url())
    if (target.protocol !== 'data:' && ![origin, otherOrigin].includes(target.origin))
      faults.push(`Request to ${target}`)
  })
  context.on('console', (message) => {
    // The browser also logs each refused request, which the tests cause on purpose.
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource')) faults.push(message.text())
  })
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })
  const page = await context.newPage()
  await page.goto(url)
  return page
}

/** The console at `path`, such as `/tools`, logged in by a link. The server needs `{ listen: true }`. */
export async function openConsole(
  { store, url }: Pick<TestServer, 'store' | 'url'>,
  user: { id: string },
  path?: string,
  options?: PageOptions,
): Promise<Page> {
  const page = await openPage(await loginLink(store.directory, user.id, url), options)
  await page.locator('.frame').waitFor()
  if (path) await visit(page, path)
  return page
}

export async function visit(page: Page, path: string): Promise<void> {
  await page.goto(new URL(`#${path}`, page.url()).href)
}

/** Fails on anything that axe rates serious or critical. */
export async function expectAccessible(page: Page): Promise<void> {
  // Evaluated, since the page's policy admits no script of ours.
  if (!(await page.evaluate('"axe" in window')))
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8'))
  const { violations } = await page.evaluate<any>('axe.run({ resultTypes: ["violations"], preload: false })')
  const serious = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`))
  expect(serious, page.url()).toEqual([])
}
