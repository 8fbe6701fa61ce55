# For editors. Each of these stubs is a link to the module of `platform/`, so no signature is written twice.
from fairsweep import data as data
from fairsweep import estimator as estimator
from fairsweep import evaluate as evaluate
from fairsweep import pick as pick
from fairsweep import predict as predict
from fairsweep import report as report
from fairsweep import runs as runs
from fairsweep import sweep as sweep
