# Made by tests/diagnosis/rebuild_histories.py from numpy 1.17 to 2.6.
"numpy":
  "<1.18": "rank"
  "<1.19": "int_asbuffer"
  "<1.20": "sctypeNA typeNA"
  "<1.22": "loads mafromtxt ndfromtxt"
  "<1.23": "alen asscalar"
  "<1.24": "MachAr typeDict unicode"
  "<2.0": "ALLOW_THREADS AxisError BUFSIZE CLIP ComplexWarning DataSource ERR_CALL ERR_DEFAULT
    ERR_IGNORE ERR_LOG ERR_PRINT ERR_RAISE ERR_WARN FLOATING_POINT_SUPPORT FPE_DIVIDEBYZERO
    FPE_INVALID FPE_OVERFLOW FPE_UNDERFLOW Inf Infinity MAXDIMS MAY_SHARE_BOUNDS MAY_SHARE_EXACT
    ModuleDeprecationWarning NAN NINF NZERO NaN PINF PZERO RAISE RankWarning SHIFT_DIVIDEBYZERO
    SHIFT_INVALID SHIFT_OVERFLOW SHIFT_UNDERFLOW TooHardError UFUNC_BUFSIZE_DEFAULT
    UFUNC_PYVALS_NAME VisibleDeprecationWarning WRAP add_docstring add_newdoc add_newdoc_ufunc
    alltrue asfarray bool8 byte_bounds bytes0 cast cfloat clongfloat compare_chararrays complex_
    cumproduct deprecate deprecate_with_doc disp fastCopyAndTranspose find_common_type float_
    format_parser fv get_array_wrap geterrobj infty int0 ipmt irr issctype issubclass_ issubsctype
    longcomplex longfloat lookfor mat math maximum_sctype mirr msort nbytes nper npv obj2sctype
    object0 pmt ppmt product pv rate recfromcsv recfromtxt round_ safe_eval sctype2char sctypes
    set_numeric_ops set_string_function seterrobj singlecomplex sometrue source str0 string_
    tracemalloc_domain uint0 unicode_ void0 who"
  "<2.4": "in1d trapz"
  "<2.5": "chararray row_stack"
  ">=1.20": "broadcast_shapes typing"
  ">=1.20,<1.22": "Bytes0 Datetime64 Str0 Uint64"
  ">=1.23": "from_dlpack"
  ">=1.24": "show_runtime"
  ">=1.25": "dtypes exceptions"
  ">=2.0": "acos acosh asin asinh astype atan atan2 atanh bitwise_count bitwise_invert
    bitwise_left_shift bitwise_right_shift concat f2py isdtype matrix_transpose permute_dims pow
    strings trapezoid ulong unique_all unique_counts unique_inverse unique_values vecdot"
  ">=2.1": "cumulative_prod cumulative_sum unstack"
  ">=2.2": "matvec vecmat"
  ">=2.6": "minmax top_k"
"numpy.dtypes":
  ">=2.0": "StringDType"
  ">=2.5": "register_dlpack_dtype"
  ">=2.6": "ComplexFloatingAbstractDType FloatingAbstractDType InexactAbstractDType
    IntegerAbstractDType NumberAbstractDType SignedIntegerAbstractDType
    UnsignedIntegerAbstractDType"
"numpy.lib":
  "<1.20": "fv ipmt irr mirr nper npv pmt ppmt pv rate"
  "<1.22": "loads mafromtxt ndfromtxt"
  "<1.23": "asscalar"
  "<2.0": "DataSource RankWarning add_newdoc_ufunc angle append apply_along_axis apply_over_axes
    array_split asarray_chkfinite asfarray average bartlett bincount blackman broadcast_arrays
    broadcast_to byte_bounds c_ column_stack common_type copy corrcoef cov delete deprecate
    deprecate_with_doc diag diag_indices diag_indices_from diagflat diff digitize disp dsplit dstack
    ediff1d emath expand_dims extract eye fill_diagonal fix flip fliplr flipud fromregex genfromtxt
    get_array_wrap get_include gradient hamming hanning histogram histogram2d histogram_bin_edges
    histogramdd hsplit i0 imag in1d index_exp info insert interp intersect1d iscomplex iscomplexobj
    isin isneginf isposinf isreal isrealobj issubclass_ issubdtype issubsctype iterable ix_ kaiser
    kron load loadtxt lookfor mask_indices median meshgrid mgrid mintypecode msort nan_to_num
    nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanprod
    nanquantile nanstd nansum nanvar ndenumerate ndindex ogrid packbits pad percentile piecewise
    place poly poly1d polyadd polyder polydiv polyfit polyint polymul polysub polyval put_along_axis
    quantile r_ ravel_multi_index real real_if_close recfromcsv recfromtxt roots rot90 row_stack s_
    safe_eval save savetxt savez savez_compressed select setdiff1d setxor1d sinc sort_complex source
    split take_along_axis tile trapz tri tril tril_indices tril_indices_from trim_zeros triu
    triu_indices triu_indices_from typename union1d unique unpackbits unravel_index unwrap vander
    vectorize vsplit who"
  "<2.5": "math"
  ">=1.20,<2.0": "broadcast_shapes"
  ">=1.24,<2.0": "show_runtime"
  ">=2.0": "array_utils introspect"
"numpy.linalg":
  ">=2.0": "cross diagonal matmul matrix_norm matrix_transpose outer svdvals tensordot trace vecdot
    vector_norm"
"numpy.ma":
  "<1.18": "dump dumps load loads rank"
  ">=1.22": "ones_like zeros_like"
  ">=1.23": "ndenumerate"
  ">=2.6": "assert_array_equal minmax unwrap"
"numpy.random":
  ">=1.18": "BitGenerator"
  ">=1.21": "PCG64DXSM"
"numpy.strings":
  ">=2.1": "partition rpartition"
  ">=2.3": "slice"
"numpy.testing":
  "<1.18": "rand"
  "<1.25": "raises run_module_suite"
  ">=1.18": "HAS_LAPACK64"
  ">=1.22": "IS_PYSTON"
  ">=1.24": "IS_WASM"
  ">=1.25": "IS_MUSL overrides"
  ">=2.1": "IS_EDITABLE NOGIL_BUILD run_threaded"
  ">=2.2": "check_support_sve"
  ">=2.3": "IS_64BIT IS_INSTALLED NUMPY_ROOT"
  ">=2.4": "BLAS_SUPPORTS_FPE"
  ">=2.6": "HAS_SUBPROCESSES IS_IOS"
"numpy.typing":
  ">=1.21": "NDArray"
  ">=2.6": "Array0D Array1D Array2D Array3D Array4D"
