export interface DoctorCheck {
  name: string;
  /** A warning is no fault: it concerns something that this project does not use, or that cannot be seen. */
  status: 'ok' | 'warning' | 'fault';
  observed: string;
  fix?: string | undefined;
}

export function checked(name: string, ok: boolean, observed: string, fix: string): DoctorCheck {
  return ok ? { name, status: 'ok', observed } : { name, status: 'fault', observed, fix };
}
