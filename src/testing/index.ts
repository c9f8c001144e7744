export { type FakeClock, fakeClock } from './fake-clock.js'
export { type RecordedModel, recordedModel } from './recorded-model.js'
export { type Script, type ScriptedModel, type ScriptedReply, scriptedModel } from './scripted-model.js'
