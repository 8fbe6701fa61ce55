# For editors. The wheel holds a copy of each of these modules of `platform/` as its stub.
from fairsweep import data as data
from fairsweep import estimator as estimator
from fairsweep import evaluate as evaluate
from fairsweep import pick as pick
from fairsweep import predict as predict
from fairsweep import report as report
from fairsweep import runs as runs
from fairsweep import sweep as sweep
