// The library: each command as a typed function. Whatever is exported here stays, so export little.

export { DogfoodError, type ErrorKind } from './core/errors.js';
export { type AuditOptions, type AuditResult, audit } from './project/audit.js';
export { type CheckOptions, check, type FixtureCheck } from './project/check.js';
export { type Cleaned, type CleanOptions, clean } from './project/clean.js';
export { type DoctorOptions, type DoctorResult, doctor } from './project/doctor.js';
export { type BuildOptions, build, provenance } from './project/image.js';
export { type InitOptions, type InitResult, init } from './project/init/init.js';
export { type DiffOptions, type DiffResult, diff, ls, type RunSummary, rm, show } from './project/runs.js';
export type { Note, Stop, Verdict } from './record/common.js';
export type { RunEvent } from './record/events.js';
export type { Provenance } from './record/provenance.js';
export type { RunRecord, RunResult } from './record/run.js';
export type { SuiteRecord, SuiteResult } from './record/suite.js';
export { type ReportOptions, type ReportResult, report } from './report/index.js';
export type { Hooks, RunOptions } from './run/options.js';
export { type VerifyOptions, type VerifyResult, verify } from './run/recheck.js';
export { type ResumeOptions, resumeRun as resume } from './run/resume.js';
export { run } from './run/run.js';
export {
  type CompareOptions,
  type CompareResult,
  compare,
  findSuite,
  type ResumeSuiteOptions,
  resumeSuite,
  type SuiteEvent,
  type SuiteOptions,
  suite,
} from './suite/index.js';
