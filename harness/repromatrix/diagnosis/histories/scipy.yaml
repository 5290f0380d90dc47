# Made by tests/diagnosis/rebuild_histories.py from scipy 1.4 to 1.18.
"scipy":
  "<1.12": "ALLOW_THREADS AxisError BUFSIZE CLIP ComplexWarning DataSource ERR_CALL ERR_DEFAULT
    ERR_IGNORE ERR_LOG ERR_PRINT ERR_RAISE ERR_WARN FLOATING_POINT_SUPPORT FPE_DIVIDEBYZERO
    FPE_INVALID FPE_OVERFLOW FPE_UNDERFLOW False_ Inf Infinity MAXDIMS MAY_SHARE_BOUNDS
    MAY_SHARE_EXACT ModuleDeprecationWarning NAN NINF NZERO NaN PINF PZERO RAISE RankWarning
    SHIFT_DIVIDEBYZERO SHIFT_INVALID SHIFT_OVERFLOW SHIFT_UNDERFLOW ScalarType TooHardError True_
    UFUNC_BUFSIZE_DEFAULT UFUNC_PYVALS_NAME VisibleDeprecationWarning WRAP absolute add
    add_docstring add_newdoc add_newdoc_ufunc all allclose alltrue amax amin angle any append
    apply_along_axis apply_over_axes arange arccos arccosh arcsin arcsinh arctan arctan2 arctanh
    argmax argmin argpartition argsort argwhere around array array2string array_equal array_equiv
    array_repr array_split array_str asanyarray asarray asarray_chkfinite ascontiguousarray asfarray
    asfortranarray asmatrix atleast_1d atleast_2d atleast_3d average bartlett base_repr binary_repr
    bincount bitwise_and bitwise_not bitwise_or bitwise_xor blackman block bmat bool_ broadcast
    broadcast_arrays broadcast_to busday_count busday_offset busdaycalendar byte byte_bounds bytes_
    c_ can_cast cast cbrt cdouble ceil cfloat character chararray choose clip clongdouble clongfloat
    column_stack common_type compare_chararrays complex128 complex256 complex64 complex_
    complexfloating compress concatenate conj conjugate convolve copy copysign copyto corrcoef
    correlate cos cosh count_nonzero cov cross csingle cumprod cumproduct cumsum datetime64
    datetime_as_string datetime_data deg2rad degrees delete deprecate deprecate_with_doc diag
    diag_indices diag_indices_from diagflat diagonal diff digitize disp divide divmod dot double
    dsplit dstack dtype e ediff1d einsum einsum_path empty empty_like equal errstate euler_gamma exp
    exp2 expand_dims expm1 extract eye fabs fastCopyAndTranspose fill_diagonal find_common_type
    finfo fix flatiter flatnonzero flexible flip fliplr flipud float128 float16 float32 float64
    float_ float_power floating floor floor_divide fmax fmin fmod format_float_positional
    format_float_scientific format_parser frexp frombuffer fromfile fromfunction fromiter frompyfunc
    fromregex fromstring full full_like gcd generic genfromtxt geomspace get_array_wrap get_include
    get_printoptions getbufsize geterr geterrcall geterrobj gradient greater greater_equal half
    hamming hanning heaviside histogram histogram2d histogram_bin_edges histogramdd hsplit hstack
    hypot i0 identity ifft iinfo imag in1d index_exp indices inexact inf info infty inner insert
    int16 int32 int64 int8 int_ intc integer interp intersect1d intp invert is_busday isclose
    iscomplex iscomplexobj isfinite isfortran isin isinf isnan isnat isneginf isposinf isreal
    isrealobj isscalar issctype issubclass_ issubdtype issubsctype iterable ix_ kaiser kron lcm
    ldexp left_shift less less_equal lexsort linspace little_endian load loadtxt log log10 log1p
    log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor logspace longcomplex
    longdouble longfloat longlong lookfor mask_indices mat matmul matrix maximum maximum_sctype
    may_share_memory mean median memmap meshgrid mgrid min_scalar_type minimum mintypecode mod modf
    moveaxis msort multiply nan nan_to_num nanargmax nanargmin nancumprod nancumsum nanmax nanmean
    nanmedian nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar nbytes ndarray
    ndenumerate ndim ndindex nditer negative nested_iters newaxis nextafter nonzero not_equal number
    obj2sctype object_ ogrid ones ones_like outer packbits pad partition percentile pi piecewise
    place poly poly1d polyadd polyder polydiv polyfit polyint polymul polysub polyval positive power
    printoptions prod product promote_types ptp put put_along_axis putmask quantile r_ rad2deg
    radians rand randn ravel ravel_multi_index real real_if_close recarray recfromcsv recfromtxt
    reciprocal record remainder repeat require reshape resize result_type right_shift rint roll
    rollaxis roots rot90 round_ row_stack s_ safe_eval save savetxt savez savez_compressed
    sctype2char sctypeDict sctypes searchsorted select set_numeric_ops set_printoptions
    set_string_function setbufsize setdiff1d seterr seterrcall seterrobj setxor1d shape
    shares_memory short sign signbit signedinteger sin sinc single singlecomplex sinh size sometrue
    sort sort_complex source spacing split sqrt square squeeze stack std str_ string_ subtract sum
    swapaxes take take_along_axis tan tanh tensordot tile timedelta64 trace tracemalloc_domain
    transpose trapz tri tril tril_indices tril_indices_from trim_zeros triu triu_indices
    triu_indices_from true_divide trunc typecodes typename ubyte ufunc uint uint16 uint32 uint64
    uint8 uintc uintp ulonglong unicode_ union1d unique unpackbits unravel_index unsignedinteger
    unwrap ushort vander var vdot vectorize void vsplit vstack where who zeros zeros_like"
  "<1.7": "MachAr fv ipmt irr loads mafromtxt mirr ndfromtxt nper npv pmt ppmt pv rate sctypeNA
    typeDict typeNA"
  "<1.8": "alen asscalar bool8 bytes0 int0 object0 str0 uint0 void0"
  "<1.9": "char ctypeslib emath ma math random rec"
  ">=1.10": "datasets"
  ">=1.15": "differentiate"
  ">=1.7,<1.12": "broadcast_shapes"
  ">=1.8,<1.12": "from_dlpack show_runtime"
  ">=1.9": "cluster constants fftpack io"
  ">=1.9,<1.18": "odr"
"scipy.fft":
  ">=1.14": "prev_fast_len"
  ">=1.7": "fht fhtoffset ifht"
"scipy.integrate":
  "<1.14": "cumtrapz simps trapz"
  "<1.15": "quadrature romberg"
  "<1.5": "absolute_import division print_function"
  "<1.9": "quad_explain"
  ">=1.11": "qmc_quad"
  ">=1.12": "ODEintWarning cumulative_simpson"
  ">=1.15": "cubature lebedev_rule nsum tanhsinh"
  ">=1.5,<1.15": "AccuracyWarning"
  ">=1.6": "cumulative_trapezoid simpson trapezoid"
  ">=1.8": "dop"
"scipy.interpolate":
  "<1.14": "dfitpack"
  "<1.5": "absolute_import division print_function"
  ">=1.10": "make_smoothing_spline"
  ">=1.12": "NdBSpline"
  ">=1.15": "AAA FloaterHormannInterpolator generate_knots make_splprep make_splrep"
  ">=1.7": "RBFInterpolator"
"scipy.linalg":
  "<1.13": "flinalg tri tril triu"
  "<1.17": "kron"
  "<1.5": "absolute_import division linalg_version print_function"
  "<1.9": "pinv2"
  ">=1.5": "convolution_matrix cossin khatri_rao"
  ">=1.6": "matmul_toeplitz"
  ">=1.8": "bandwidth ishermitian issymmetric"
"scipy.misc":
  "<1.15": "ascent central_diff_weights derivative doccer electrocardiogram face"
"scipy.ndimage":
  "<1.5": "absolute_import division print_function"
  ">=1.10": "value_indices"
  ">=1.16": "vectorized_filter"
  ">=1.6": "sum_labels"
"scipy.optimize":
  "<1.5": "absolute_import division print_function"
  ">=1.10": "BroydenFirst InverseJacobian KrylovJacobian"
  ">=1.12": "isotonic_regression"
  ">=1.13": "NoConvergence"
  ">=1.6": "quadratic_assignment"
  ">=1.9": "direct milp"
"scipy.signal":
  "<1.13": "barthann bartlett blackman blackmanharris bohman boxcar bspline chebwin cosine cubic
    exponential flattop gaussian general_gaussian hamming hann impulse2 kaiser lsim2 nuttall parzen
    quadratic step2 triang tukey"
  "<1.15": "cascade cmplx_sort cwt daub morlet morlet2 qmf ricker"
  "<1.5": "absolute_import division print_function"
  "<1.6": "slepian"
  "<1.8": "sigtools"
  "<1.9": "hanning"
  ">=1.12": "ShortTimeFFT"
  ">=1.15": "envelope freqz_sos"
  ">=1.16": "closest_STFT_dual_window firwin_2d"
  ">=1.18": "whittaker_henderson"
  ">=1.6": "correlation_lags gammatone iircomb"
  ">=1.8": "CZT ZoomFFT czt czt_points zoom_fft"
"scipy.sparse":
  "<1.5": "absolute_import division print_function"
  ">=1.11": "sparray"
  ">=1.12": "block_array diags_array eye_array random_array"
  ">=1.15": "get_index_dtype safely_cast_index_arrays"
  ">=1.17": "expand_dims permute_dims swapaxes"
  ">=1.18": "matrix_transpose"
  ">=1.8": "bsr_array coo_array csc_array csr_array dia_array dok_array lil_array sparsetools"
"scipy.sparse.linalg":
  "<1.5": "absolute_import division print_function"
  "<1.8": "arpack iterative linsolve utils"
  ">=1.12": "LaplacianNd matrix_power"
  ">=1.16": "is_sptriangular spbandwidth"
  ">=1.17": "funm_multiply_krylov"
  ">=1.8": "tfqmr"
"scipy.spatial":
  "<1.5": "absolute_import division print_function"
  ">=1.5": "geometric_slerp"
  ">=1.8": "QhullError"
"scipy.special":
  "<1.15": "btdtr btdtri"
  "<1.17": "clpmn lpmn lpn sph_harm"
  ">=1.10": "powm1"
  ">=1.12": "betaincc betainccinv stirling2"
  ">=1.14": "log_wright_bessel"
  ">=1.15": "assoc_legendre_p assoc_legendre_p_all legendre_p legendre_p_all softplus sph_harm_y
    sph_harm_y_all sph_legendre_p sph_legendre_p_all"
  ">=1.5": "log_softmax"
  ">=1.7": "ndtri_exp wright_bessel"
  ">=1.8": "elliprc elliprd elliprf elliprg elliprj log_expit"
"scipy.stats":
  "<1.11": "gilbrat"
  "<1.12": "binom_test statlib"
  "<1.15": "rvs_ratio_uniforms"
  "<1.16": "trapz"
  "<1.17": "find_repeats"
  "<1.5": "absolute_import division print_function"
  "<1.6": "frechet_l frechet_r"
  "<1.9": "PearsonRConstantInputWarning PearsonRNearConstantInputWarning itemfreq
    median_absolute_deviation"
  ">=1.10": "Covariance directional_stats expectile goodness_of_fit poisson_means_test random_table
    truncpareto uniform_direction"
  ">=1.11": "BootstrapMethod CensoredData MonteCarloMethod PermutationMethod dirichlet_multinomial
    dunnett ecdf false_discovery_control logrank rel_breitwigner sobol_indices vonmises_fisher"
  ">=1.12": "betanbinom bws_test jf_skew_t quantile_test"
  ">=1.12,<1.15": "sampling"
  ">=1.13": "wasserstein_distance_nd"
  ">=1.14": "irwinhall power"
  ">=1.15": "Mixture Normal Uniform abs chatterjeexi dpareto_lognorm exp landau lmoment log
    make_distribution normal_inverse_gamma order_statistic poisson_binom truncate"
  ">=1.16": "Binomial quantile"
  ">=1.17": "Logistic matrix_t spearmanrho"
  ">=1.18": "estimated_cdf"
  ">=1.5": "ks_1samp kstwo median_abs_deviation"
  ">=1.5,<1.9": "F_onewayBadInputSizesWarning F_onewayConstantInputWarning
    SpearmanRConstantInputWarning"
  ">=1.6": "cramervonmises laplace_asymmetric multivariate_hypergeom multivariate_t nhypergeom
    trapezoid"
  ">=1.7": "alexandergovern barnard_exact biasedurn binomtest bootstrap boschloo_exact
    cramervonmises_2samp differential_entropy genhyperbolic nchypergeom_fisher nchypergeom_wallenius
    page_trend_test qmc skewcauchy somersd studentized_range zipfian"
  ">=1.7,<1.10": "NumericalInverseHermite"
  ">=1.8": "gzscore permutation_test tukey_hsd"
  ">=1.8,<1.9": "BootstrapDegenerateDistributionWarning"
  ">=1.9": "ConstantInputWarning DegenerateDataWarning FitError NearConstantInputWarning fit gibrat
    monte_carlo_test pmean truncweibull_min"
