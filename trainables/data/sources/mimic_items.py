"""MIMIC's item ids and plausible ranges, as listed by mimic-code, mimic3-benchmarks and ricu."""

from math import inf
from typing import NamedTuple


class Variable(NamedTuple):
    """A measurement's item ids in the chart and in the laboratory table, and its plausible range."""

    chart: tuple[int, ...]  # CareVue and MetaVision
    lab: tuple[int, ...] = ()
    low: float = 0
    high: float = inf


FAHRENHEIT = (678, 223761)
BLOOD_GASES = (50817, 50802, 50818, 50821, 50820)  # laboratory items that count only if not marked venous
SPECIMEN_TYPE = (50800, 52033)  # the laboratory item whose text says what blood a gas was measured in

VARIABLES = {
    "heart_rate": Variable((211, 220045), high=300),
    "systolic": Variable((51, 442, 455, 6701, 220050, 220179, 225309), high=300),
    "diastolic": Variable((8368, 8440, 8441, 8555, 220051, 220180, 225310), high=200),
    "mean_pressure": Variable((52, 443, 456, 6702, 220052, 220181, 225312), high=250),
    "respiratory_rate": Variable((615, 618, 220210, 224690), high=120),
    "temperature": Variable((676, 223762, *FAHRENHEIT), (), 32, 42),
    "oxygen_saturation": Variable((646, 220277), (50817,), 50, 100),
    "base_excess": Variable((776, 224828), (50802,), -25, 25),
    "paco2": Variable((778, 220235), (50818,), 10, 150),
    "pao2": Variable((779, 220224), (50821,), 40, 600),  # MIMIC-III only
    "ph": Variable((780, 1126, 223830), (50820,), 6.8, 8),
    "urea_nitrogen": Variable((781, 1162, 225624), (51006,), high=200),
    "creatinine": Variable((791, 1525, 220615), (50912,), high=15),
    "ionized_calcium": Variable((816, 225667), (50808,), 0.5, 2),
    "chloride": Variable((788, 1523, 220602), (50902,), 80, 130),
    "glucose": Variable((811, 1529, 220621), (50931,), high=1000),
    "fingerstick_glucose": Variable((807, 225664), high=1000),  # as for serum: 999999 is a placeholder
    "anion_gap": Variable((3732, 227073), (50868,), -20, 100),
    "bicarbonate": Variable((227443,), (50882,), 5, 50),
    "magnesium": Variable((821, 1532, 220635), (50960,), 0.5, 5),
    "potassium": Variable((829, 1535, 227442), (50971,), high=10),
    "sodium": Variable((837, 1536, 220645), (50983,), 110, 165),
    "hematocrit": Variable((813, 220545), (51221,), 15, 60),
    "hemoglobin": Variable((814, 220228), (51222,), 4, 18),
    "platelets": Variable((828, 227457), (51265,), 5, 1200),
    "white_cells": Variable((861, 1127, 1542, 220546), (51301,), high=1000),
}
