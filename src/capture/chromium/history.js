// Behind a page lies only the blank one that its tab began with, which no visitor would have.
{
  const go = History.prototype.go;
  History.prototype.back = () => {};
  History.prototype.go = function (steps) {
    if (!(steps < 0)) go.call(this, steps);
  };
}
