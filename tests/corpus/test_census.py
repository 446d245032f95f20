import pandas as pd
import polars as pl
import pytest
from support import CORPORA, needs_corpora

from fairhear import InputError
from fairhear.corpus.census import read_census

BLACK = "Black or African American alone"
TODAY = """\ufeff"GEO_ID","NAME","B9_001E","B9_001M","B9_002E","B9_002EA","B9_003E","B9_004E",
"Geography","Geographic Area Name","Estimate!!Total:","Margin of Error!!Total:",\
"Estimate!!Total:!!Urban:","Annotation of Estimate!!Total:!!Urban:",\
"Estimate!!Total:!!Urban:!!Young","Estimate!!Total:!!Rural:!!Young",
"0100000US","United States","900","*****","1","null","1","1",
"860Z200US02139","ZCTA5 02139","200","31","150","null","50","10",
"860Z200US02203","ZCTA5 02203","0","13","0","null","0","0",
"860Z200US10001","ZCTA5 10001","10","**","-666666666","-","N","(X)",
"""


def read(tmp_path, text):
    (tmp_path / "census.csv").write_text(text, encoding="utf-8")
    return read_census(tmp_path / "census.csv")


@needs_corpora
def test_known_answers_in_the_older_layout():
    census = read_census(CORPORA / "census/ACS_16_5YR_B02001.csv.gz")
    assert census.shape == (33_120, 10)
    assert (census[BLACK] >= 0.75).sum() == 448
    assert census[BLACK].null_count() == 321
    assert census.row(0)[:3] == ("00601", 14436 / 17800, 108 / 17800)
    assert "Two or more races: Two races including Some other race" in census.columns


@needs_corpora
def test_published_shares_stay_as_they_are():
    census = read_census(CORPORA / "census/race_shares_by_zcta_2010.csv.gz")
    assert census.columns == ["zip", "white", "black", "api", "native", "multiple", "hispanic"]
    assert census["hispanic"][0] == 0.9954765751211632
    assert census["white"].null_count() == 144


@needs_corpora
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("place.ACSDT5Y2023.B03002-Data.csv", "places, not ZIP areas.*Acalanes"),
        ("zcta.DECENNIALDHC2020.P1-Data.csv", "no categories"),
    ],
)
def test_unusable_exports_say_why(name, message):
    if not (CORPORA / "census" / name).exists():
        pytest.skip("it is exported by hand from data.census.gov")
    with pytest.raises(InputError, match=message):
        read_census(CORPORA / "census" / name)


def test_todays_layout_from_a_file_and_from_memory(tmp_path):
    expected = {
        "zip": ["02139", "02203", "10001"],
        "Urban": [0.75, None, None],
        "Urban: Young": [0.25, None, None],
        "Rural: Young": [0.05, None, None],
    }
    assert read(tmp_path, TODAY).to_dict(as_series=False) == expected
    for skipped in (0, 1):
        table = pd.read_csv(tmp_path / "census.csv", skiprows=skipped).dropna(axis=1, how="all")
        assert read_census(table).to_dict(as_series=False) == expected


def test_a_profile_gives_its_percents(tmp_path):
    census = read(
        tmp_path,
        "GEO_ID,NAME,DP05_0001E,DP05_0001PE,DP05_0002E,DP05_0002PE,DP05_0003E,DP05_0003PE\n"
        "Geography,Geographic Area Name,Estimate!!Total population,Percent!!Total population,"
        "Estimate!!Total population!!Male,Percent!!Total population!!Male,"
        "Estimate!!Median age,Percent!!Median age\n"
        "860Z200US02139,ZCTA5 02139,80,80,20,25.0,31.5,(X)\n"
        "860Z200US02203,ZCTA5 02203,0,0,0,-,-,(X)\n",
    )
    assert census.to_dict(as_series=False) == {"zip": ["02139", "02203"], "Male": [0.25, None]}


def test_codes_without_labels_name_the_categories(tmp_path):
    text = "B02001_001E,B02001_003E,B02001_003M,zip code tabulation area\n200,150,9,02139\n"
    assert read(tmp_path, text).to_dicts() == [{"zip": "02139", "B02001_003E": 0.75}]


@pytest.mark.parametrize(
    "text",
    [
        "zip,a,b\n02139,0.75,0.25\n10001,0.1,0.9\n",
        "ZIP Code,town,a,b\n2139,Cambridge,75,25\n10001-4307,New York,10,90\n",
        "zip,a,b\n2139.0,75%,25%\n10001,10%,90%\n",
        "zcta5,a,b\n02139,1500,500\n10001,30,270\n",
        'zip,Total,a,b\n02139,"2,000","1,500",500\n10001,10,1,9\nTotal,2010,1501,509\n',
        "zip,population,a,b\n02139,2000,0.75,0.25\n10001,10,0.1,0.9\n",
        "zip,population,a,b\n02139,2000,75,25\n10001,5000,10,90\n",
        "\ufeffShares by area\n\nzip;a;b\r\n02139;0,75;0,25\r\n10001;0,1;0,9\r\n",
    ],
)
def test_plain_tables(tmp_path, text):
    assert read(tmp_path, text).rows() == [("02139", 0.75, 0.25), ("10001", 0.1, 0.9)]


def test_a_workbook_and_an_area_without_people(tmp_path):
    table = pl.DataFrame({"zip": [2139, 2203], "total": [200, 0], "pct a": [75, 0]})
    table.write_excel(tmp_path / "census.xlsx")
    for source in (table, tmp_path / "census.xlsx"):
        assert read_census(source).rows() == [("02139", 0.75), ("02203", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("county,a,b\n25017,0.5,0.5\n", "one column of ZIP codes"),
        ("zip,a\nBoston,0.5\n", "without a ZIP code: 'Boston'"),
        ("zip,a\n02139,0.5\n2139,0.6\n", "differing rows for 1 ZIP code: 02139"),
        ("zip,a\n02139,1500\n", "not clear"),
        ("zip,a,b\n02139,40,20\n", "not clear"),
        ("zip,everyone,a,b\n02139,400,300,100\n", "not clear"),
        ("zip,total,income\n02139,400,52000\n", "ZIP 02139.*'income' is not a part"),
        ("zip,a\n02139,0.5\n02140,0.2\n02141,<5\n", "ZIP 02141.*not a plain number"),
        ("zip,percent a\n02139,0.9\n", "no value is above 1"),
        ("zip,total,a\n02139,2.000,1.500\n", "may mark thousands"),
        ("zip,total,a,a_share\n02139,400,300,0.75\n", "not clear"),
        ("zip,total\n02139,400\n", "no categories"),
        (TODAY.replace("860Z200", "0500000"), "places, not ZIP areas"),
        (TODAY.replace('"Estimate!!Total:",', '"Estimate!!Median",'), "no total"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
