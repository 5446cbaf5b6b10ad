"""What peers need in front of them for a frame with text or gaps."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler


def with_codes(model, table):
    if not table.text_columns:
        return model
    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    columns = make_column_transformer((encoder, table.text_columns), remainder="passthrough")
    # intelex falls back to scikit-learn's slower code if a number is missing.
    fills_gaps = table.has_missing_numbers and not type(model).__module__.startswith("sklearn.")
    return make_pipeline(columns, *[FunctionTransformer(np.nan_to_num)] * fills_gaps, model)


def with_features(model, table):
    """The same features as ours. They are dense, since intelex is then at its fastest."""
    if not table.text_columns:
        return model
    numbers = make_pipeline(
        *[SimpleImputer(add_indicator=True)] * table.has_missing_numbers, StandardScaler()
    )
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(
        make_column_transformer((encoder, table.text_columns), remainder=numbers), model
    )
