import { driverConformance } from '../suite.ts';
import { postgresHarness } from './harness.ts';

driverConformance(postgresHarness('adopted'));
