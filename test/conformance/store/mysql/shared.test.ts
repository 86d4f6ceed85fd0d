import { driverConformance } from '../suite.ts';
import { mysqlHarness } from './harness.ts';
import raceCases from './race.ts';

const harness = mysqlHarness();

driverConformance(harness);
raceCases(harness);
