import { Grid } from '../../record/suite/grid.js';
import { fill, type Schedule } from './schedule.js';

/** Every repeat of every task, on every side. */
export const allTrials: Schedule = {
  next: (progress) => fill(progress, (side) => Grid.of(side).slots()),
};
